#include "daemon/codecs/pixel_conversion.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>

namespace driftd {
namespace {

static_assert(std::endian::native == std::endian::little);

// The kind and the size of each PixelType. packed12 has no code of its own and is stored as bytes.
constexpr auto numpy_codes = make_name_list("u1", "u2", "u4", "i1", "i2", "i4", "f4", "f8", "u8", "i8", "f2", "u1");
static_assert(numpy_codes.size() == get_enum_names(PixelType{}).size());

// `output` may alias `stored` if `convert` preserves the element size.
template <class Word, class Convert = std::identity>
void convert_words(std::span<const std::byte> stored, bool is_big_endian, std::span<std::byte> output,
                   Convert convert = {}) {
  for (std::size_t index = 0; index < stored.size() / sizeof(Word); ++index) {
    Word word = 0;
    std::memcpy(&word, &stored[index * sizeof word], sizeof word);
    const auto converted = convert(is_big_endian ? std::byteswap(word) : word);
    std::memcpy(&output[index * sizeof converted], &converted, sizeof converted);
  }
}

// Indexed by bit pattern. Baseline x86-64 converts _Float16 with a library call, which is too slow for every pixel.
// Clang does not define std::float16_t.
std::span<const float> get_float16_table() {
  static const std::vector<float> table = [] {
    std::vector<float> values(std::size_t{1} << 16);
    for (std::size_t bits = 0; bits < values.size(); ++bits)
      values[bits] = static_cast<float>(std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits)));
    return values;
  }();
  return table;
}

void unpack_12_bit_pixels(std::span<const std::byte> stored, std::span<std::byte> output) {
  for (std::size_t index = 0; index < output.size() / 2; ++index) {
    std::uint16_t value = 0;
    std::memcpy(&value, &stored[3 * index / 2], sizeof value);
    value = index % 2 == 0 ? value & 0xfff : value >> 4;
    std::memcpy(&output[2 * index], &value, sizeof value);
  }
}

void convert_pixels(const PixelLayout& layout, std::span<const std::byte> stored, std::span<std::byte> output) {
  const auto to_double = [](auto word) { return static_cast<double>(word); };
  switch (layout.type) {
    case PixelType::uint8:
    case PixelType::int8:
      return;  // these never need conversion
    case PixelType::uint16:
    case PixelType::int16:
      return convert_words<std::uint16_t>(stored, layout.is_big_endian, output);
    case PixelType::uint32:
    case PixelType::int32:
    case PixelType::float32:
      return convert_words<std::uint32_t>(stored, layout.is_big_endian, output);
    case PixelType::float64:
      return convert_words<std::uint64_t>(stored, layout.is_big_endian, output);
    case PixelType::uint64:
      return convert_words<std::uint64_t>(stored, layout.is_big_endian, output, to_double);
    case PixelType::int64:
      return convert_words<std::int64_t>(stored, layout.is_big_endian, output, to_double);
    case PixelType::float16:
      return convert_words<std::uint16_t>(stored, layout.is_big_endian, output,
                                          [table = get_float16_table()](std::uint16_t bits) { return table[bits]; });
    case PixelType::packed12:
      return unpack_12_bit_pixels(stored, output);
  }
}

std::string_view get_numpy_code(PixelType type) { return numpy_codes.at(static_cast<std::size_t>(type)); }

}  // namespace

char get_numpy_kind(PixelType type) { return get_numpy_code(type)[0]; }

std::size_t get_stored_element_bytes(PixelType type) { return get_numpy_code(type)[1] - '0'; }

std::optional<PixelType> find_pixel_type(char numpy_kind, std::size_t byte_count) {
  for (std::size_t index = 0; index < numpy_codes.size(); ++index) {
    const auto type = static_cast<PixelType>(index);
    if (get_numpy_kind(type) == numpy_kind && get_stored_element_bytes(type) == byte_count) return type;
  }
  return std::nullopt;
}

std::size_t PixelLayout::get_byte_count() const {
  const std::size_t pixel_count = shape.get_pixel_count();
  return type == PixelType::packed12 ? (3 * pixel_count + 1) / 2 : pixel_count * get_stored_element_bytes(type);
}

bool PixelLayout::needs_conversion() const {
  return get_widened_type(type) != type || (is_big_endian && get_stored_element_bytes(type) > 1);
}

std::optional<PixelLayout> parse_numpy_type(std::string_view text) {
  const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto type = code.size() == 2 ? find_pixel_type(code[0], code[1] - '0') : parse_enum_name<PixelType>(code);
  if (!type) return std::nullopt;
  return PixelLayout{.type = *type, .is_big_endian = text.starts_with('>')};
}

RawFrame convert_to_raw_frame(const PixelLayout& layout, std::span<const std::byte> stored,
                              const std::shared_ptr<const void>& owner, std::span<std::byte> writable) {
  RawFrame frame{.type = get_widened_type(layout.type), .shape = layout.shape, .bytes = stored, .owner = owner};
  frame.maximum_is_invalid = layout.type == PixelType::uint32;
  if (!layout.needs_conversion()) return frame;
  const std::size_t byte_count = layout.shape.get_pixel_count() * get_bytes_per_pixel(frame.type);
  if (writable.size() != byte_count) {
    const auto buffer = std::make_shared_for_overwrite<std::byte[]>(byte_count);
    writable = {buffer.get(), byte_count};
    frame.owner = buffer;
  }
  convert_pixels(layout, stored, writable);
  frame.bytes = writable;
  return frame;
}

}  // namespace driftd
