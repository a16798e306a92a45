#include "daemon/monitor/thumbnail.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <limits>

#include "pipeline/core/statistics.hpp"

namespace driftd {
namespace {

constexpr int max_thumbnail_side = 512;

template <class Pixel>
Image subsample_frame(const RawFrame& frame, int stride) {
  Image image =
      make_filled_image({(frame.shape.row_count - 1) / stride + 1, (frame.shape.column_count - 1) / stride + 1}, NAN);
  for (int row = 0; row < image.shape.row_count; ++row) {
    const std::byte* row_bytes = &frame.bytes[sizeof(Pixel) * row * stride * frame.shape.column_count];
    for (int column = 0; column < image.shape.column_count; ++column) {
      Pixel pixel{};
      std::memcpy(&pixel, row_bytes + sizeof pixel * column * stride, sizeof pixel);
      if (frame.maximum_is_invalid && pixel == std::numeric_limits<Pixel>::max()) continue;
      image.at(row, column) = static_cast<float>(pixel);
    }
  }
  return image;
}

}  // namespace

SharedThumbnail make_thumbnail(const RawFrame& frame) {
  const int stride = (std::max(frame.shape.row_count, frame.shape.column_count) - 1) / max_thumbnail_side + 1;
  Image image = visit_pixel_type(frame.type, [&](auto zero) { return subsample_frame<decltype(zero)>(frame, stride); });
  return std::make_shared<const Thumbnail>(Thumbnail{frame.shape, std::move(image)});
}

SharedThumbnail make_thumbnail(Shape shape, std::span<const float> pixels) {
  return make_thumbnail({.type = PixelType::float32, .shape = shape, .bytes = std::as_bytes(pixels)});
}

GreyLevels to_grey_levels(const Image& image) {
  GreyLevels levels{std::string(image.pixels.size(), '\0')};
  std::vector<float> finite_values;
  std::copy_if(image.pixels.begin(), image.pixels.end(), std::back_inserter(finite_values),
               [](float value) { return std::isfinite(value); });
  if (finite_values.empty()) return levels;
  levels.low = compute_quantile(finite_values, 0.002);
  levels.high = compute_quantile(finite_values, 0.998);
  const double low = levels.low;
  const double range = std::max(levels.high - low, 1e-30);
  std::transform(image.pixels.begin(), image.pixels.end(), levels.bytes.begin(), [&](float value) {
    return static_cast<char>(std::isfinite(value) ? 1 + std::lround(254 * std::clamp((value - low) / range, 0., 1.))
                                                  : 0);
  });
  return levels;
}

}  // namespace driftd
