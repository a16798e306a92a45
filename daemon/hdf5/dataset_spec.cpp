#include "daemon/hdf5/dataset_spec.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "daemon/codecs/pixel_conversion.hpp"

namespace driftd {

static_assert(std::endian::native == std::endian::little, "the fill values assume a little-endian host");

std::size_t get_element_bytes(ElementType type) {
  if (const auto* text = std::get_if<FixedWidthText>(&type)) return text->byte_count;
  return get_stored_element_bytes(std::get<PixelType>(type));
}

std::vector<std::byte> make_fill_value(ElementType type) {
  std::vector<std::byte> bytes(get_element_bytes(type));
  const auto* number_type = std::get_if<PixelType>(&type);
  if (number_type == nullptr) return bytes;
  const auto store_value = [&](auto value) { std::memcpy(bytes.data(), &value, sizeof value); };
  if (get_numpy_kind(*number_type) == 'u') std::ranges::fill(bytes, std::byte{0xff});
  if (get_numpy_kind(*number_type) == 'i') bytes.back() = std::byte{0x80};
  if (*number_type == PixelType::float32) store_value(std::nanf(""));
  if (*number_type == PixelType::float64) store_value(std::nan(""));
  return bytes;
}

std::size_t DatasetSpec::get_row_bytes() const {
  return std::accumulate(row_shape.begin(), row_shape.end(), get_element_bytes(type), std::multiplies<>());
}

std::vector<std::byte> make_fill_rows(const DatasetSpec& spec, std::size_t row_count) {
  const std::vector<std::byte> element = make_fill_value(spec.type);
  std::vector<std::byte> bytes(row_count * spec.get_row_bytes());
  for (std::size_t offset = 0; offset < bytes.size(); offset += element.size())
    std::ranges::copy(element, &bytes[offset]);
  return bytes;
}

std::vector<std::byte> widen_rows(const std::vector<std::byte>& rows, std::size_t width, std::size_t new_width) {
  std::vector<std::byte> widened(rows.size() / width * new_width);
  for (std::size_t row = 0; row < rows.size() / width; ++row) {
    std::memcpy(&widened[row * new_width], &rows[row * width], width);
  }
  return widened;
}

}  // namespace driftd
