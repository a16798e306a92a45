// Array protocols: a JSON header part and a pixel part, with no start or end message.

#include <algorithm>
#include <format>

#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {
namespace {

bool declares_big_endian(const Header& header) {
  const std::string byte_order =
      header.get_text("endianness").value_or(header.get_text("endianess").value_or("little"));
  if (byte_order == "big" || byte_order == "little") return byte_order == "big";
  throw InvalidMessageError(std::format("the byte order is {}; expected little or big", quote_for_log(byte_order)));
}

std::string get_pixel_type_name(const Header& header) {
  if (const auto name = header.get_text(header.has_key("dtype") ? "dtype" : "type")) return *name;
  if (header.has_key("image_attributes")) return "uint16";  // PSI's tomography header omits the type
  throw InvalidMessageError("the header has no 'type' or 'dtype'");
}

// Whether `shape` is [columns, rows]. ADZMQ before 1.4.0 is recognised by `ndattr` and a list-valued `htype`.
bool is_shape_reversed(const Header& header) {
  const auto first_htype = header.get_text("htype.0");
  return first_htype.value_or(header.get_text("htype").value_or("")) == "chunk-1.0" ||
         (first_htype && header.has_key("ndattr"));
}

// PSI's sf_daq_buffer reduces its data rate by sending 2 x 2 pixels in place of a frame.
bool is_placeholder_frame(const Header& header, const Payload& payload) {
  return payload.layout.shape == Shape{2, 2} && header.has_key("pulse_id");
}

// sf_daq_buffer's header names the detector, but converters forward it unchanged, so only the pixels show whether they
// are raw. Their two top bits are the gain stage.
bool has_jungfrau_gain_bits(const Header& header, const Payload& payload) {
  if (!header.has_key("pulse_id") || payload.layout.type != PixelType::uint16 || !payload.is_zero_copy()) return false;
  if (!header.get_text("detector_name").value_or("").starts_with("JF")) return false;
  std::byte high_bits{};
  for (std::size_t offset = 1; offset < payload.data.bytes.size(); offset += 2) high_bits |= payload.data.bytes[offset];
  return (high_bits >> 6) != std::byte{};
}

}  // namespace

const MessagePart& get_data_part(const Message& message, std::size_t index) {
  if (index >= message.size()) throw InvalidMessageError("the header is not followed by a pixel data part");
  return message[index];
}

Payload make_payload_from_header(const Header& header, std::span<const std::int64_t> dimensions,
                                 const MessagePart& data) {
  const Shape shape = parse_frame_shape(dimensions);
  Payload payload{.data = data, .layout = parse_pixel_layout(get_pixel_type_name(header), shape)};
  if (declares_big_endian(header)) payload.layout.is_big_endian = true;
  for (const char* key : {"encoding", "compression", "cmpr"}) {
    if (payload.codec == Codec::none) payload.codec = parse_codec(header.get_text(key).value_or(""));
  }
  return payload;
}

void decode_array(const Message& message, Header header, DecodeResult& result) {
  std::vector<std::int64_t> dimensions = header.get_integers("shape");
  if (is_shape_reversed(header)) std::ranges::reverse(dimensions);
  Payload payload = make_payload_from_header(header, dimensions, get_data_part(message, 1));
  if (is_placeholder_frame(header, payload)) return;
  if (has_jungfrau_gain_bits(header, payload)) throw_unconverted_data_error("JUNGFRAU");
  Frame frame{.number = header.get_integer("frame")};
  if (header.has_key("ndattr")) frame.acquisition.time_s = header.get_number("timeStamp");
  frame.metadata = std::move(header).take_metadata();
  result.add_frame(std::move(frame), std::move(payload));
  if (message.size() > 2) result.warning = "extra message parts after the pixel data are ignored";
}

}  // namespace driftd
