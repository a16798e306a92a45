#include "daemon/series/counter_tracker.hpp"

#include <algorithm>
#include <cstdlib>

namespace driftd {

CounterTracker::CounterTracker(const SeriesRules& rules)
    : min_pause_(std::max(4 * rules.reorder_timeout, std::chrono::milliseconds(1000))) {}

bool CounterTracker::follows_pause(const Frame& frame) const {
  return samples_ && frame.monotonic_receive_time - samples_->previous_time >= min_pause_;
}

std::optional<std::int64_t> CounterTracker::get_unwrapped_number(const Frame& frame) const {
  if (!frame.number || !previous_) return frame.number;
  const std::int64_t step = *frame.number - previous_->sender_number;
  const auto [lower, upper] = std::minmax(*frame.number, previous_->sender_number);
  for (const std::int64_t modulus : {std::int64_t{1} << 16, std::int64_t{1} << 32}) {
    // A wider counter's reset looks like a wrap with lost frames, and is the likelier cause after a pause.
    std::int64_t max_step = follows_pause(frame) ? 16 : modulus / 128;
    // A counter that has wrapped is not wider, so a step up by over half its range is a step back across the wrap.
    if (step > 0 && previous_->number != previous_->sender_number) max_step = modulus / 2;
    const std::int64_t wrapped_step = step < 0 ? step + modulus : step - modulus;
    const bool fits_counter = lower >= -modulus / 2 && upper < modulus;  // signed or unsigned
    if (fits_counter && std::abs(wrapped_step) <= max_step) return previous_->number + wrapped_step;
  }
  return previous_->number + step;
}

bool CounterTracker::is_repeat(const Frame& frame) const {
  if (frame.kind != FrameKind::sample || !samples_) return false;
  const std::optional<std::int64_t> number = get_unwrapped_number(frame);
  return number == samples_->previous_number || number == samples_->max_number;
}

bool CounterTracker::rewinds_after_pause(const Frame& frame) const {
  return frame.number && follows_pause(frame) && get_unwrapped_number(frame) < samples_->min_number;
}

void CounterTracker::track_frame(Frame& frame) {
  if (!frame.number) return;
  const std::int64_t number = *get_unwrapped_number(frame);
  previous_ = PreviousFrame{.sender_number = *frame.number, .number = number};
  if (number != *frame.number) frame.metadata.insert_or_assign("frame", *frame.number);
  frame.number = number;
  if (frame.kind != FrameKind::sample) return;
  samples_ = SampleHistory{.min_number = samples_ ? std::min(samples_->min_number, number) : number,
                           .max_number = samples_ ? std::max(samples_->max_number, number) : number,
                           .previous_number = number,
                           .previous_time = frame.monotonic_receive_time};
}

}  // namespace driftd
