#include "pipeline/core/image.hpp"

#include <cmath>
#include <cstring>
#include <format>
#include <limits>

namespace driftd {

std::string to_string(Shape shape) { return std::format("{} x {}", shape.row_count, shape.column_count); }

Image make_filled_image(Shape shape, float value) {
  return {shape, std::vector<float>(shape.get_pixel_count(), value)};
}

Image to_image(const RawFrame& frame) {
  Image image = make_filled_image(frame.shape, 0);
  visit_pixel_type(frame.type, [&]<class Pixel>(Pixel value) {
    for (std::size_t index = 0; index < image.pixels.size(); ++index) {
      std::memcpy(&value, &frame.bytes[index * sizeof value], sizeof value);
      const bool is_invalid = frame.maximum_is_invalid && value == std::numeric_limits<Pixel>::max();
      image.pixels[index] = is_invalid ? NAN : static_cast<float>(value);
    }
  });
  return image;
}

}  // namespace driftd
