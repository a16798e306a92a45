// An append-only columnar table. Published rows are immutable: complete blocks are flushed to part files, and the
// remaining rows are buffered in memory and written into each master.
#pragma once

#include <map>
#include <string_view>

#include "daemon/codecs/pixel_conversion.hpp"
#include "daemon/writer/master_contents.hpp"
#include "pipeline/core/affine_transform.hpp"

namespace driftd {

struct Column {
  std::string_view name;
  std::string_view description;
  std::string_view units;
};

// Unset cells hold the fill value. The first value set in a column creates it and determines its type. A table with
// rows must have at least one column.
class Table {
 public:
  static constexpr std::size_t rows_per_block = 1024;
  static constexpr std::size_t max_text_bytes = 1024;  // longer strings are truncated

  explicit Table(std::string group) : group_(std::move(group)) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  void set_cell(const Column& column, Number value) {
    store_cell(find_or_add_column(column, get_pixel_type<Number>()), std::as_bytes(std::span(&value, 1)));
  }
  template <class Enum>
    requires std::is_enum_v<Enum>
  void set_cell(const Column& column, Enum value) {
    constexpr auto enum_names = get_enum_names(Enum{});
    const std::byte code{static_cast<std::uint8_t>(value)};
    store_cell(find_or_add_column(column, PixelType::uint8, {}, enum_names), {&code, 1});
  }
  void set_cell(const Column& column, const AffineTransform& transform);
  void set_cell(const Column& column, std::string_view text);
  void end_row() { ++row_count_; }
  // Discards the cells of the current row, but keeps the columns that it created.
  void discard_row();

  std::uint64_t get_row_count() const { return row_count_; }

  // Moves complete blocks to part files, durably. May be retried after a failure.
  void flush_blocks(const std::shared_ptr<SeriesDirectory>& directory);
  TableContents get_contents() const;

 private:
  std::size_t find_or_add_column(const Column& column, ElementType type,
                                 std::initializer_list<std::uint64_t> row_shape = {},
                                 std::span<const std::string_view> enum_names = {});
  void store_cell(std::size_t index, std::span<const std::byte> bytes);
  void widen_column(std::size_t index, std::size_t width);
  // Returns the unflushed rows of column `index`, padded with the fill value.
  std::vector<std::byte> copy_buffered_rows(std::size_t index) const;
  std::uint64_t get_buffered_row_count() const { return row_count_ - flushed_.get_row_count(); }

  std::string group_;
  std::map<std::string, std::size_t, std::less<>> column_indices_;
  std::vector<DatasetSpec> specs_;
  std::vector<std::vector<std::byte>> column_buffers_;  // unflushed rows, up to each column's last set cell
  std::uint64_t row_count_ = 0;
  PartIndex flushed_;
  std::shared_ptr<PartFile> part_;  // reset when the columns change, to start a new part
  int part_count_ = 0;
};

}  // namespace driftd
