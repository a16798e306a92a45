#include "daemon/writer/table.hpp"

#include <algorithm>
#include <bit>
#include <format>

namespace driftd {
namespace {

void pad_rows(std::vector<std::byte>& bytes, const DatasetSpec& spec, std::uint64_t row_count) {
  if (bytes.size() >= row_count * spec.get_row_bytes()) return;
  const std::vector<std::byte> fill_rows = make_fill_rows(spec, row_count - bytes.size() / spec.get_row_bytes());
  bytes.append_range(fill_rows);
}

Attributes make_column_attributes(const Column& column, std::span<const std::string_view> enum_names) {
  Attributes attributes;
  if (!column.description.empty()) attributes.emplace_back("description", std::string(column.description));
  if (!column.units.empty()) attributes.emplace_back("units", std::string(column.units));
  if (!enum_names.empty())
    attributes.emplace_back("names", std::vector<std::string>(enum_names.begin(), enum_names.end()));
  return attributes;
}

}  // namespace

std::size_t Table::find_or_add_column(const Column& column, ElementType type,
                                      std::initializer_list<std::uint64_t> row_shape,
                                      std::span<const std::string_view> enum_names) {
  if (const auto existing = column_indices_.find(column.name); existing != column_indices_.end())
    return existing->second;
  specs_.push_back(
      {std::format("{}/{}", group_, column.name), type, row_shape, make_column_attributes(column, enum_names)});
  column_buffers_.emplace_back();
  part_.reset();
  return column_indices_.emplace(column.name, specs_.size() - 1).first->second;
}

void Table::store_cell(std::size_t index, std::span<const std::byte> bytes) {
  std::vector<std::byte>& cells = column_buffers_[index];
  pad_rows(cells, specs_[index], get_buffered_row_count());
  cells.append_range(bytes);
  cells.resize((get_buffered_row_count() + 1) * specs_[index].get_row_bytes());
}

void Table::set_cell(const Column& column, const AffineTransform& transform) {
  store_cell(find_or_add_column(column, PixelType::float64, {2, 3}), std::as_bytes(std::span(transform.matrix)));
}

void Table::set_cell(const Column& column, std::string_view text) {
  constexpr std::size_t min_width = 16;
  if (text.size() >= max_text_bytes) {
    std::size_t size = max_text_bytes - 1;
    while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // do not split a UTF-8 sequence
    text = text.substr(0, size);
  }
  const std::size_t width = std::max(min_width, std::bit_ceil(text.size() + 1));
  const std::size_t index = find_or_add_column(column, FixedWidthText{width});
  if (width > get_element_bytes(specs_[index].type)) widen_column(index, width);
  store_cell(index, std::as_bytes(std::span(text)));
}

void Table::widen_column(std::size_t index, std::size_t width) {
  column_buffers_[index] = widen_rows(column_buffers_[index], get_element_bytes(specs_[index].type), width);
  specs_[index].type = FixedWidthText{width};
  part_.reset();
}

void Table::discard_row() {
  for (std::size_t index = 0; index < specs_.size(); ++index) column_buffers_[index] = copy_buffered_rows(index);
}

std::vector<std::byte> Table::copy_buffered_rows(std::size_t index) const {
  std::vector<std::byte> cells = column_buffers_[index];
  pad_rows(cells, specs_[index], get_buffered_row_count());
  cells.resize(get_buffered_row_count() * specs_[index].get_row_bytes());
  return cells;
}

void Table::flush_blocks(const std::shared_ptr<SeriesDirectory>& directory) {
  while (get_buffered_row_count() >= rows_per_block) {
    const std::uint64_t first_row = flushed_.get_row_count();
    if (!part_ || first_row == part_->get_spec().first_row + part_->get_spec().capacity) {
      const std::string name = std::format("table_{}_{:03}.h5", group_.substr(group_.rfind('/') + 1), part_count_);
      const std::uint64_t capacity = std::max<std::uint64_t>(8 * rows_per_block, 3 * first_row);
      part_ = std::make_shared<PartFile>(directory, PartSpec{name, specs_, first_row, 1, capacity, rows_per_block});
      ++part_count_;
    }
    const std::uint64_t row_count = std::min(get_buffered_row_count() / rows_per_block * rows_per_block,
                                             part_->get_spec().first_row + part_->get_spec().capacity - first_row);
    for (std::size_t index = 0; index < specs_.size(); ++index) {
      pad_rows(column_buffers_[index], specs_[index], row_count);
      part_->write(index, first_row,
                   std::span(column_buffers_[index]).first(row_count * specs_[index].get_row_bytes()));
    }
    // A failed sync may have lost the part's header too, so the retry starts a new part.
    std::shared_ptr<PartFile> part = std::exchange(part_, nullptr);
    part->sync();
    part_ = std::move(part);
    for (std::size_t index = 0; index < specs_.size(); ++index) {
      const auto flushed_bytes = static_cast<std::ptrdiff_t>(row_count * specs_[index].get_row_bytes());
      column_buffers_[index].erase(column_buffers_[index].begin(), column_buffers_[index].begin() + flushed_bytes);
    }
    flushed_.extend(part_, first_row + row_count);
  }
}

TableContents Table::get_contents() const {
  TableContents contents{.specs = specs_, .row_count = row_count_, .parts = flushed_};
  for (std::size_t index = 0; index < specs_.size(); ++index) contents.newest_rows.push_back(copy_buffered_rows(index));
  return contents;
}

}  // namespace driftd
