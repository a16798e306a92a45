#include "daemon/writer/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace driftd {
namespace {

constexpr float max_valid_level = 65534;
constexpr float invalid_level = 65535;

}  // namespace

int scale_to_uint16(std::span<const float> pixels, ValueRange range, std::span<std::uint16_t> scaled) {
  const auto minimum = static_cast<float>(range.minimum);
  const auto maximum = static_cast<float>(range.maximum);
  const auto levels_per_unit = static_cast<float>(max_valid_level / (range.maximum - range.minimum));
  int clipped_count = 0;
  for (std::size_t index = 0; index < pixels.size(); ++index) {
    const float value = pixels[index];
    const float level = std::min(max_valid_level, std::max(0.0F, (value - minimum) * levels_per_unit + 0.5F));
    scaled[index] = static_cast<std::uint16_t>(static_cast<int>(std::isnan(value) ? invalid_level : level));
    clipped_count += static_cast<int>(value < minimum) + static_cast<int>(value > maximum);
  }
  return clipped_count;
}

Attributes make_scaling_attributes(ValueRange range) {
  return {{"scale_factor", (range.maximum - range.minimum) / max_valid_level},
          {"add_offset", range.minimum},
          {"missing_value", static_cast<std::int64_t>(invalid_level)}};
}

}  // namespace driftd
