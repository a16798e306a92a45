// NumPy's .npy: a Python dictionary that describes the array, then its elements.

#include <algorithm>
#include <charconv>
#include <cstring>
#include <format>
#include <stdexcept>

#include "daemon/readers/formats.hpp"
#include "daemon/readers/stored_pixels.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_npy_header_bytes = 1 << 16;

// Returns the suffix of `header` that starts at the value of `key`.
std::string_view find_npy_value(std::string_view header, std::string_view key) {
  const std::size_t value_index = header.find_first_not_of(' ', header.find(':', header.find(key)) + 1);
  if (!header.contains(key) || value_index == std::string_view::npos) {
    throw std::runtime_error(std::format("the npy header has no key '{}'", key));
  }
  return header.substr(value_index);
}

// Parses a type string such as '<u2'.
PixelLayout parse_npy_dtype(std::string_view value) {
  const std::string_view text = value.substr(1, value.find_first_of("'\"", 1) - 1);
  // A boolean is one byte, 0 or 1.
  const auto layout = text.size() == 3 ? parse_numpy_type(text.ends_with("b1") ? "u1" : text) : std::nullopt;
  if (layout && layout->type != PixelType::float16) return *layout;
  throw std::runtime_error(
      std::format("dtype {:.20} is not a supported numeric type; use {}", text, supported_pixel_types));
}

std::vector<std::uint64_t> parse_npy_shape(std::string_view value) {
  value = value.substr(0, value.find(')'));
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; (index = value.find_first_not_of("(, L", index)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(&value[index], value.data() + value.size(), sizes.emplace_back());
    if (error != std::errc{}) throw std::runtime_error(std::format("cannot parse shape {:.40})", value));
    index = end - value.data();
  }
  if (sizes.size() != 2 && sizes.size() != 3) {
    throw std::runtime_error(std::format("shape {:.40}) must have 2 or 3 dimensions", value));
  }
  if (sizes.size() == 2) sizes.insert(sizes.begin(), 1);
  return sizes;
}

// In Fortran order the frames of a stack are interleaved, so each one takes a pass over the file.
RawFrame read_fortran_frame(const File& file, std::uint64_t offset, const PixelLayout& layout, std::size_t frame_count,
                            std::size_t frame_index) {
  const std::size_t element_size = get_stored_element_bytes(layout.type);
  const std::size_t row_count = layout.shape.row_count;
  const std::size_t batch_size = std::clamp<std::size_t>((1 << 20) / (frame_count * element_size), 1, row_count);
  return make_frame(layout, [&](std::span<std::byte> pixels) {
    std::vector<std::byte> buffer;
    for (std::size_t first_index = 0; first_index < layout.shape.get_pixel_count(); first_index += batch_size) {
      const std::size_t pixel_count = std::min(batch_size, layout.shape.get_pixel_count() - first_index);
      buffer.resize(((pixel_count - 1) * frame_count + 1) * element_size);
      file.read(offset + (first_index * frame_count + frame_index) * element_size, buffer);
      for (std::size_t index = first_index; index < first_index + pixel_count; ++index) {
        const std::size_t pixel_index = index % row_count * layout.shape.column_count + index / row_count;
        std::memcpy(&pixels[pixel_index * element_size], &buffer[(index - first_index) * frame_count * element_size],
                    element_size);
      }
    }
  });
}

}  // namespace

Scan open_npy(const std::shared_ptr<const File>& file) {
  const std::size_t length_bytes = file->read_text(6, 1) == "\x01" ? 2 : 4;
  std::uint32_t header_length = 0;
  file->read(8, std::as_writable_bytes(std::span(&header_length, 1)).first(length_bytes));
  if (header_length > max_npy_header_bytes) {
    throw std::runtime_error(
        std::format("the npy header has {} bytes; the limit is {}", header_length, max_npy_header_bytes));
  }
  const std::string header = file->read_text(8 + length_bytes, header_length);
  const std::uint64_t offset = 8 + length_bytes + header_length;

  PixelLayout layout = parse_npy_dtype(find_npy_value(header, "descr"));
  const std::vector<std::uint64_t> sizes = parse_npy_shape(find_npy_value(header, "shape"));
  layout.shape = make_checked_shape(sizes[1], sizes[2]);
  const std::uint64_t frame_count = sizes[0];
  validate_frames_in_file(*file, offset, layout, frame_count);
  const bool is_fortran_order = find_npy_value(header, "fortran_order").starts_with("True");
  return make_sample_scan(frame_count, [=](std::size_t frame_index) {
    return Frame{.raw = is_fortran_order ? read_fortran_frame(*file, offset, layout, frame_count, frame_index)
                                         : read_frame(*file, offset + frame_index * layout.get_byte_count(), layout)};
  });
}

}  // namespace driftd
