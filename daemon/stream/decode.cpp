#include "daemon/stream/decode.hpp"

#include <format>

#include "daemon/stream/metadata_mapping.hpp"
#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {
namespace {

// Matches the self-describe tag or the head of a map.
bool has_cbor_signature(std::string_view data) {
  return data.starts_with("\xd9\xd9\xf7") || (!data.empty() && (data.front() & 0xe0) == 0xa0);
}

Protocol detect_protocol(const Header& header) {
  const std::string type = header.get_text("htype.0").value_or(header.get_text("htype").value_or(""));
  if (type == "header" || type == "image" || type == "series_end") return Protocol::stins;
  if (type == "array-1.0" || type == "chunk-1.0" || type == "raw-1.0") return Protocol::array;
  if (is_dectris_v1_leading_htype(type)) return Protocol::dectris_v1;
  if (header.has_key("jsonversion")) return Protocol::sls;
  if (type.empty() && header.has_key("shape")) return Protocol::array;
  throw InvalidMessageError(type.empty() ? "the header has neither 'htype' nor 'shape'"
                                         : "unknown htype " + quote_for_log(type));
}

void decode_parts(const Message& message, const DecodeSettings& settings, DecoderState& state, DecodeResult& result) {
  if (message.empty() || message.size() > max_message_part_count)
    throw InvalidMessageError(std::format("a message must have 1 to {} parts", max_message_part_count));
  const bool should_detect = settings.protocol == Protocol::automatic;
  if (should_detect ? has_cbor_signature(message.front().get_text()) : settings.protocol == Protocol::dectris_v2) {
    return decode_dectris_v2(message, settings, result);
  }
  Header header = read_json_header(message.front().get_text());
  if (header.is_incomplete()) result.warning = "ndattr is not valid JSON; the attributes after the error are not used";
  switch (should_detect ? detect_protocol(header) : settings.protocol) {
    case Protocol::stins:
      return decode_stins(message, std::move(header), settings, result);
    case Protocol::dectris_v1:
      return decode_dectris_v1(message, state, result);
    case Protocol::sls:
      return decode_sls(message, std::move(header), settings, result);
    default:
      return decode_array(message, std::move(header), result);
  }
}

}  // namespace

std::size_t select_channel(const std::vector<std::string>& names, const DecodeSettings& settings) {
  std::string available_names;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string& requested = settings.channel;
    if (requested.empty() || requested == names[index] || requested == std::to_string(index)) return index;
    available_names += ' ' + quote_for_log(names[index]);
  }
  throw InvalidMessageError(std::format("input.channel is {}, but the message has:{}", quote_for_log(settings.channel),
                                        available_names.empty() ? " none" : available_names));
}

void throw_unconverted_data_error(std::string_view detector_name) {
  throw InvalidMessageError(std::format(
      "unconverted {} data are not supported: their pixels contain gain bits; apply the pedestals and gains upstream",
      detector_name));
}

void DecodeResult::add_frame(Frame frame, Payload payload) {
  payload.validate();
  frame.raw.type = get_widened_type(payload.layout.type);
  frame.raw.shape = payload.get_frame_shape();
  events.push_back({std::move(frame), std::move(payload)});
}

DecodeResult decode_message(const Message& message, const DecodeSettings& settings, DecoderState& state) {
  DecodeResult result;
  try {
    decode_parts(message, settings, state, result);
  } catch (const InvalidMessageError& error) {
    result.error_message = error.what();
  }
  for (DecodedEvent& decoded : result.events) {
    if (std::string warning = apply_metadata_mapping(decoded.event, settings); !warning.empty())
      result.warning = warning;
  }
  return result;
}

}  // namespace driftd
