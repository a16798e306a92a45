// The receiver of PSI's slsDetectorPackage.

#include <algorithm>
#include <format>

#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {
namespace {

// The receiver sends the 16-bit words of these detectors unchanged. Converted frames have 32 bits.
void reject_sls_gain_switching(const Header& header, std::int64_t bit_depth) {
  if (bit_depth != 16) return;
  const auto detector_type = header.get_number("detType");
  if (detector_type == 2) throw_unconverted_data_error("GOTTHARD");
  if (detector_type == 3) throw_unconverted_data_error("JUNGFRAU");
  if (detector_type == 7) throw_unconverted_data_error("GOTTHARD2");
}

// Each port of a detector has its own socket, and carries only a part of the image.
void reject_unselected_sls_port(const Header& header, const DecodeSettings& settings) {
  const double ports_per_row = header.get_number("detshape.0").value_or(1);
  const double port_count = ports_per_row * header.get_number("detshape.1").value_or(1);
  if (port_count <= 1) return;
  const std::string port_index =
      std::format("{}", header.get_number("row").value_or(0) * ports_per_row + header.get_number("column").value_or(0));
  if (settings.channel == port_index) return;
  throw InvalidMessageError(
      std::format("detshape has {} ports, which are not assembled; set input.channel to {} to store this port alone",
                  port_count, port_index));
}

}  // namespace

void decode_sls(const Message& message, Header header, const DecodeSettings& settings, DecodeResult& result) {
  constexpr double tick_s = 1e-7;
  const EventOrigin origin{.has_series_delimiters = true};
  if (header.get_integer("data") == 0) return result.events.push_back({SeriesEnd{.origin = origin}});

  const std::int64_t bit_depth = header.get_integer("bitmode").value_or(0);
  if (bit_depth != 8 && bit_depth != 16 && bit_depth != 32)
    throw InvalidMessageError(std::format("bitmode is {}; expected 8, 16 or 32", bit_depth));
  reject_sls_gain_switching(header, bit_depth);
  reject_unselected_sls_port(header, settings);
  std::vector<std::int64_t> dimensions = header.get_integers("shape");
  std::ranges::reverse(dimensions);
  Payload payload{.data = get_data_part(message, 1),
                  .layout = parse_pixel_layout(std::format("uint{}", bit_depth), parse_frame_shape(dimensions)),
                  .should_flip_rows = header.get_integer("flipRows") == 1,
                  .maximum_is_invalid = header.get_integer("completeImage") == 0};  // lost packets are padded with ones

  Frame frame{.number = header.get_integer("frameIndex"), .origin = origin};
  if (const auto ticks = header.get_number("timestamp")) frame.acquisition.time_s = *ticks * tick_s;
  // In 32-bit mode, an Eiger stores the subframe number in `expLength`.
  if (const auto ticks = header.get_number("expLength"); ticks > 0 && bit_depth != 32)
    frame.acquisition.exposure_s = *ticks * tick_s;
  frame.metadata = std::move(header).take_metadata();
  result.add_frame(std::move(frame), std::move(payload));
}

}  // namespace driftd
