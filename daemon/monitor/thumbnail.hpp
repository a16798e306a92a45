// Downsampled frames for the monitor page.
#pragma once

#include <memory>
#include <string>

#include "pipeline/core/image.hpp"

namespace driftd {

struct Thumbnail {
  Shape frame_shape;
  Image image;  // subsampled to at most 512 pixels per side, so that the cost is bounded for any frame size
};
using SharedThumbnail = std::shared_ptr<const Thumbnail>;

SharedThumbnail make_thumbnail(const RawFrame& frame);
SharedThumbnail make_thumbnail(Shape shape, std::span<const float> pixels);

// One byte per pixel: 0 is invalid, and 1 to 255 map linearly from `low` to `high`.
struct GreyLevels {
  std::string bytes;
  float low = 0;
  float high = 0;
};

// `low` and `high` are the 0.2 and 99.8 percentiles, so that hot pixels do not affect the contrast.
GreyLevels to_grey_levels(const Image& image);

}  // namespace driftd
