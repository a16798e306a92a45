// The drift of a series of any length, in bounded memory.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "pipeline/core/registration_result.hpp"

namespace driftd {

struct ShiftRange {
  double min = INFINITY;
  double max = -INFINITY;
};

// Min-max summary of consecutive frames. Merging preserves extrema and counts, so a jump or a single unaligned frame
// stays visible in a series of any length.
struct DriftSpan {
  std::int64_t first_number = 0;
  std::int64_t last_number = 0;
  std::int64_t frame_count = 0;
  std::int64_t unaligned_count = 0;
  ShiftRange x;
  ShiftRange y;
};

class DriftHistory {
 public:
  static constexpr std::size_t max_span_count = 1024;

  void add_frame(std::int64_t frame_number, const RegistrationResult& registration);
  const std::vector<DriftSpan>& get_spans() const { return spans_; }

 private:
  std::vector<DriftSpan> spans_;
  std::int64_t frames_per_span_ = 1;
};

}  // namespace driftd
