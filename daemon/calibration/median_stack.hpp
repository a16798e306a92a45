#pragma once

#include <optional>

#include "daemon/system/file.hpp"
#include "pipeline/core/image.hpp"

namespace driftd {

// The exact per-pixel median of frames of one shape. Frames beyond `max_memory_bytes` spill to a temporary file.
class MedianStack {
 public:
  static constexpr std::size_t max_frame_count = 4096;

  explicit MedianStack(std::size_t max_memory_bytes = std::size_t{512} << 20) : available_bytes_(max_memory_bytes) {}

  // Throws std::invalid_argument beyond `max_frame_count` frames, or if the spill file cannot be written.
  void add_frame(const RawFrame& frame);
  // Ignores invalid values; a pixel with no valid value is NaN.
  Image compute_median() const;

 private:
  struct Layer {
    RawFrame frame;  // `frame.bytes` is empty if the pixels are in the spill file at `offset`
    std::uint64_t offset = 0;
  };

  Image read_band(const Layer& layer, std::size_t first_index, std::size_t pixel_count) const;

  std::size_t available_bytes_;
  std::vector<Layer> layers_;
  std::optional<File> spill_file_;
};

}  // namespace driftd
