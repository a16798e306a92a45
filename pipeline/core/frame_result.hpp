// What the pipeline returns for each frame and for each series.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>

#include "pipeline/core/registration_result.hpp"

namespace driftd {

// Chosen by the caller and returned unchanged.
struct FrameId {
  std::int64_t number = 0;
  std::chrono::system_clock::time_point timestamp;
};

// Row-major pixels in a pooled buffer, which is reused once the last copy of `lease` is destroyed. Frames that the
// caller retains reduce the capacity of the pipeline. They stay valid after the pipeline is destroyed.
struct CorrectedFrame {
  Shape shape;
  std::span<const float> pixels;
  std::shared_ptr<const void> lease;
};

struct FrameResult {
  CorrectedFrame frame;
  RegistrationResult registration;
  std::shared_ptr<const ReferenceImage> new_reference;  // set on the first frame that was registered against it
  FrameId id;
};

struct SeriesResult {
  std::int64_t frame_count = 0;
  std::int64_t aligned_frame_count = 0;
  std::shared_ptr<const ReferenceImage> reference;  // the last one used; null if there was none
};

}  // namespace driftd
