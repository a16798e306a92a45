#include "daemon/monitor/drift_history.hpp"

#include <algorithm>

namespace driftd {
namespace {

ShiftRange merge_ranges(ShiftRange left, ShiftRange right) {
  return {std::min(left.min, right.min), std::max(left.max, right.max)};
}

DriftSpan merge_ranges(const DriftSpan& left, const DriftSpan& right) {
  return {std::min(left.first_number, right.first_number),
          std::max(left.last_number, right.last_number),
          left.frame_count + right.frame_count,
          left.unaligned_count + right.unaligned_count,
          merge_ranges(left.x, right.x),
          merge_ranges(left.y, right.y)};
}

}  // namespace

void DriftHistory::add_frame(std::int64_t frame_number, const RegistrationResult& registration) {
  const auto [x, y] = registration.shift;
  const DriftSpan frame{frame_number, frame_number, 1, registration.status == RegistrationStatus::aligned ? 0 : 1,
                        {x, x},       {y, y}};
  if (!spans_.empty() && spans_.back().frame_count < frames_per_span_) {
    spans_.back() = merge_ranges(spans_.back(), frame);
    return;
  }
  if (spans_.size() == max_span_count) {
    for (std::size_t index = 0; index < max_span_count / 2; ++index)
      spans_[index] = merge_ranges(spans_[2 * index], spans_[2 * index + 1]);
    spans_.resize(max_span_count / 2);
    frames_per_span_ *= 2;
  }
  spans_.push_back(frame);
}

}  // namespace driftd
