// Pixels as streams and files store them, and their conversion to a RawFrame.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "pipeline/core/image.hpp"

namespace driftd {

// NumPy's kind of `type`: 'u', 'i' or 'f'.
char get_numpy_kind(PixelType type);
// The size before widening. For packed12 it is 1: the unit that byte order and bitshuffle apply to.
std::size_t get_stored_element_bytes(PixelType type);
// `numpy_kind` is 'u', 'i' or 'f'. Returns nullopt if no PixelType of that kind has `byte_count` bytes.
std::optional<PixelType> find_pixel_type(char numpy_kind, std::size_t byte_count);

template <class Number>
  requires(std::is_arithmetic_v<Number> && sizeof(Number) <= 8)
PixelType get_pixel_type() {
  constexpr char integer_kind = std::is_signed_v<Number> ? 'i' : 'u';
  return find_pixel_type(std::is_floating_point_v<Number> ? 'f' : integer_kind, sizeof(Number)).value();
}

struct PixelLayout {
  PixelType type = PixelType::uint16;
  Shape shape;
  bool is_big_endian = false;

  std::size_t get_byte_count() const;
  // Whether the pixels must be byte-swapped or widened for the pipeline.
  bool needs_conversion() const;
};

// Parses an optional byte order character, then a NumPy code or the name of a PixelType: ">u2", "uint16". The result
// has an empty shape.
std::optional<PixelLayout> parse_numpy_type(std::string_view text);

// Byte-swaps and widens `stored`, which has `layout.get_byte_count()` bytes and is kept alive by `owner`. Returns a
// view of `stored` unless `layout.needs_conversion()`. To allow conversion in place, pass the same bytes as `writable`;
// pixels that grow are written to a new buffer regardless. The maximum of uint32 is invalid: no detector counts that
// high, and counting detectors mark gaps and defective pixels with it.
RawFrame convert_to_raw_frame(const PixelLayout& layout, std::span<const std::byte> stored,
                              const std::shared_ptr<const void>& owner, std::span<std::byte> writable = {});

}  // namespace driftd
