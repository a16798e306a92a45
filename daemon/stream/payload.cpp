#include "daemon/stream/payload.hpp"

#include <bit>
#include <cstring>
#include <format>

#include "daemon/codecs/bitshuffle_lz4.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

template <class Fill>
MessagePart allocate_part(std::size_t size, const Fill& fill) {
  const std::shared_ptr<std::byte[]> buffer = std::make_unique_for_overwrite<std::byte[]>(size);
  fill(std::span(buffer.get(), size));
  return {{buffer.get(), size}, buffer};
}

MessagePart decompress_payload_part(const Payload& payload, const MessagePart& part) {
  return allocate_part(payload.layout.get_byte_count(), [&](std::span<std::byte> output) {
    const std::span compressed = part.bytes;
    const bool has_header = has_chunk_header(compressed, output.size());
    if (payload.codec == Codec::lz4)
      return (has_header ? decompress_lz4 : decompress_headerless_lz4)(compressed, output);
    const std::size_t element_bytes = payload.shuffle_element_bytes > 0 ? payload.shuffle_element_bytes
                                                                        : get_stored_element_bytes(payload.layout.type);
    (has_header ? decompress_bitshuffle_lz4 : decompress_headerless_bitshuffle_lz4)(compressed, element_bytes, output);
  });
}

void flip_frame_rows(RawFrame& frame) {
  const std::size_t row_count = frame.shape.row_count;
  const std::size_t pitch = frame.bytes.size() / row_count;
  const MessagePart flipped = allocate_part(frame.bytes.size(), [&](std::span<std::byte> output) {
    for (std::size_t row = 0; row < row_count; ++row) {
      std::memcpy(&output[row * pitch], &frame.bytes[(row_count - 1 - row) * pitch], pitch);
    }
  });
  frame.bytes = flipped.bytes;
  frame.owner = flipped.owner;
}

void validate_payload_part(const Payload& payload, const MessagePart& part) {
  const std::size_t required_bytes = payload.layout.get_byte_count();
  const std::size_t size = part.bytes.size();
  if (payload.codec == Codec::none ? size == required_bytes : size * max_lz4_ratio >= required_bytes) return;
  throw InvalidMessageError(std::format("{} pixels need {} bytes, but the message has {}{}",
                                        to_string(payload.layout.shape), required_bytes, size,
                                        payload.codec == Codec::none ? "" : " compressed bytes"));
}

RawFrame decode_payload_part(const Payload& payload, const MessagePart& part) {
  const MessagePart stored = payload.codec == Codec::none ? part : decompress_payload_part(payload, part);
  RawFrame frame = convert_to_raw_frame(payload.layout, stored.bytes, stored.owner);
  if (payload.should_flip_rows) flip_frame_rows(frame);
  if (payload.maximum_is_invalid) frame.maximum_is_invalid = true;
  return frame;
}

}  // namespace

void Payload::validate() const {
  if (codec == Codec::bitshuffle_lz4 && (shuffle_element_bytes < 0 || shuffle_element_bytes > 8 ||
                                         std::popcount<std::uint64_t>(shuffle_element_bytes) > 1)) {
    throw InvalidMessageError(
        std::format("the bitshuffle has elements of {} bytes; expected 1, 2, 4 or 8", shuffle_element_bytes));
  }
  if (!modules) return validate_payload_part(*this, data);
  for (const MessagePart& part : modules->parts) validate_payload_part(*this, part);
}

bool Payload::is_zero_copy() const {
  return codec == Codec::none && !layout.needs_conversion() && !should_flip_rows && !modules;
}

RawFrame Payload::decode_pixels() const {
  validate();
  if (!modules) return decode_payload_part(*this, data);
  std::vector<RawFrame> frames;
  for (const MessagePart& part : modules->parts) frames.push_back(decode_payload_part(*this, part));
  return assemble_modules(frames, modules->placements, modules->full_shape);
}

PixelLayout parse_pixel_layout(std::string_view type_name, Shape shape) {
  if (const auto layout = parse_numpy_type(type_name)) return {layout->type, shape, layout->is_big_endian};
  throw InvalidMessageError(
      std::format("the pixel type is {}; expected int or uint of 8 to 64 bits, float of 16 to 64 bits, or mono12p",
                  quote_for_log(type_name)));
}

Codec parse_codec(std::string_view name) {
  if (name.empty() || name == "none" || name == "raw") return Codec::none;
  if (name == "lz4" || name == "lz4hdf5") return Codec::lz4;
  if (name == "bslz4" || name == "bitshuffle_lz4") return Codec::bitshuffle_lz4;
  throw InvalidMessageError(std::format("the compression is {}; expected none, lz4 or bslz4", quote_for_log(name)));
}

Shape parse_frame_shape(std::span<const std::int64_t> dimensions) {
  std::span extents = dimensions;
  while (extents.size() > 2 && extents.front() == 1) extents = extents.subspan(1);
  while (extents.size() > 2 && extents.back() == 1) extents = extents.first(extents.size() - 1);
  if (extents.size() == 2 && is_valid_frame_shape(extents[0], extents[1]))
    return {static_cast<int>(extents[0]), static_cast<int>(extents[1])};
  throw InvalidMessageError(std::format("the shape is [{}]; expected two dimensions of 1 to {} and at most {} pixels",
                                        join_values(dimensions, ", "), max_frame_side, max_frame_pixels));
}

}  // namespace driftd
