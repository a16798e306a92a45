// MAX IV's STINS: `header`, `image` and `series_end` messages.
#include <format>

#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {
namespace {

// `x`, `y` and `rotation` have an item for each module: its corner in the full frame, and degrees clockwise.
std::vector<ModulePlacement> read_module_placements(const Header& header, std::size_t module_count, Shape module_shape,
                                                    Shape full_shape) {
  const auto columns = header.get_integers("x");
  const auto rows = header.get_integers("y");
  const auto rotations = header.get_integers("rotation");
  if (columns.size() != module_count || rows.size() != module_count || rotations.size() != module_count) {
    throw InvalidMessageError(std::format("cannot assemble {} modules: x, y and rotation must each have {} items",
                                          module_count, module_count));
  }
  std::vector<ModulePlacement> placements;
  for (std::size_t index = 0; index < module_count; ++index) {
    const int quarter_turn_count = static_cast<int>(rotations[index] / 90 & 3);
    const Shape rotated =
        quarter_turn_count % 2 == 0 ? module_shape : Shape{module_shape.column_count, module_shape.row_count};
    if (rotations[index] % 90 != 0 || rows[index] < 0 || rows[index] + rotated.row_count > full_shape.row_count ||
        columns[index] < 0 || columns[index] + rotated.column_count > full_shape.column_count) {
      throw InvalidMessageError(std::format(
          "cannot assemble module {} with x {}, y {} and rotation {}; expected a multiple of 90 degrees, inside {}",
          index, columns[index], rows[index], rotations[index], to_string(full_shape)));
    }
    placements.push_back({static_cast<int>(rows[index]), static_cast<int>(columns[index]), quarter_turn_count});
  }
  return placements;
}

ModuleSet read_module_set(const Header& header, std::span<const MessagePart> parts, Shape module_shape) {
  constexpr std::size_t max_area_ratio = 16;  // bounds the allocation that a header can cause
  const Shape full_shape = parse_frame_shape(header.get_integers("full_shape"));
  if (full_shape.get_pixel_count() > max_area_ratio * parts.size() * module_shape.get_pixel_count()) {
    throw InvalidMessageError(
        std::format("full_shape is {}, over {} times the area of the modules", to_string(full_shape), max_area_ratio));
  }
  return {Message(parts.begin(), parts.end()), read_module_placements(header, parts.size(), module_shape, full_shape),
          full_shape};
}

// The shape [n, rows, columns] with n data parts is n modules if the header has their geometry, otherwise n thresholds.
Payload make_stins_payload(const Message& message, const Header& header, const DecodeSettings& settings) {
  const std::vector<std::int64_t> dimensions = header.get_integers("shape");
  if (dimensions.size() != 3 || dimensions[0] < 2 || dimensions[0] >= std::ssize(message)) {
    return make_payload_from_header(header, dimensions, get_data_part(message, 1));
  }
  const std::span parts = std::span(message).subspan(1, dimensions[0]);
  std::vector<std::string> channels;
  while (channels.size() < parts.size()) channels.push_back("threshold_" + std::to_string(channels.size() + 1));
  Payload payload =
      make_payload_from_header(header, std::span(dimensions).last(2), parts[select_channel(channels, settings)]);
  if (header.has_key("full_shape") && settings.channel.empty())
    payload.modules = read_module_set(header, parts, payload.layout.shape);
  return payload;
}

}  // namespace

void decode_stins(const Message& message, Header header, const DecodeSettings& settings, DecodeResult& result) {
  const EventOrigin origin{.has_series_delimiters = true, .message_number = header.get_integer("msg_number")};
  const auto type = header.get_text("htype");
  if (type == "header") {
    for (const MessagePart& part : std::span(message).subspan(1)) header.add_appendix("appendix", part.get_text());
    result.events.push_back({SeriesStart{.metadata = std::move(header).take_metadata(), .origin = origin}});
  } else if (type == "image") {
    Payload payload = make_stins_payload(message, header, settings);
    const auto number = header.get_integer("frame");
    result.add_frame({.number = number, .metadata = std::move(header).take_metadata(), .origin = origin},
                     std::move(payload));
  } else if (type == "series_end") {
    result.events.push_back({SeriesEnd{.origin = origin}});
  } else {
    throw InvalidMessageError("the htype of a STINS message must be header, image or series_end");
  }
}

}  // namespace driftd
