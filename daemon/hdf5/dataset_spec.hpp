// Descriptions of datasets and attributes that do not depend on the HDF5 library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "pipeline/core/image.hpp"

namespace driftd {

struct FixedWidthText {
  std::size_t byte_count = 0;  // shorter text is zero-padded

  bool operator==(const FixedWidthText&) const = default;
};

// The PixelType is neither float16 nor packed12.
using ElementType = std::variant<PixelType, FixedWidthText>;

std::size_t get_element_bytes(ElementType type);

// The element that marks missing data: NaN, empty text, a signed type's minimum or an unsigned type's maximum.
std::vector<std::byte> make_fill_value(ElementType type);

using Hdf5Value = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
                               std::vector<std::string>>;
using Attributes = std::vector<std::pair<std::string, Hdf5Value>>;

// A dataset whose first axis is the row index.
struct DatasetSpec {
  std::string path;
  ElementType type;
  std::vector<std::uint64_t> row_shape;  // empty for scalar rows
  Attributes attributes;

  std::size_t get_row_bytes() const;
};

// Returns `row_count` rows of the fill value.
std::vector<std::byte> make_fill_rows(const DatasetSpec& spec, std::size_t row_count);
// Zero-pads each row from `width` to `new_width` bytes.
std::vector<std::byte> widen_rows(const std::vector<std::byte>& rows, std::size_t width, std::size_t new_width);

}  // namespace driftd
