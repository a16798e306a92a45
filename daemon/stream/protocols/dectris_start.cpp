// Start message fields common to DECTRIS Stream V1 and V2.

#include <cmath>
#include <format>

#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {

SharedImage read_stream_mask(const std::function<Payload()>& get_payload, DecodeResult& result) {
  try {
    return std::make_shared<const Image>(to_image(get_payload().decode_pixels()));
  } catch (const std::runtime_error& error) {
    result.warning = std::format("the stream's pixel mask is not used: {}", error.what());
    return nullptr;
  }
}

std::optional<AngleSweep> read_goniometer(const Header& header, std::string_view prefix, char separator) {
  for (const char* axis : {"omega", "phi", "chi", "kappa"}) {
    const auto get_axis_value = [&](const char* name) {
      return header.get_number(std::format("{}{}{}{}", prefix, axis, separator, name)).value_or(0);
    };
    if (std::isnormal(get_axis_value("increment")))
      return AngleSweep{get_axis_value("start"), get_axis_value("increment")};
  }
  return std::nullopt;
}

}  // namespace driftd
