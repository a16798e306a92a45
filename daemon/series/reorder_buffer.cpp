#include "daemon/series/reorder_buffer.hpp"

#include <algorithm>

namespace driftd {
namespace {

// The oldest gaps are evicted, so that memory does not grow with the series length.
constexpr std::size_t max_tracked_gap_count = 65536;
// After joining mid-series, a number more than this below the first is a counter reset rather than a late frame.
constexpr std::int64_t max_lateness_before_first = 16;

}  // namespace

bool ReorderBuffer::is_in_gap(std::int64_t number) const {
  const auto next_gap = gaps_.upper_bound(number);
  return next_gap != gaps_.begin() && number < std::prev(next_gap)->second;
}

bool ReorderBuffer::was_used(std::int64_t number) const {
  return buffered_.contains(number) ||
         (next_number_ && number >= first_number_ && number < *next_number_ && !is_in_gap(number));
}

// Whether `frame` is numbered below this series, and is not a late frame of it.
bool ReorderBuffer::precedes_series(const Frame& frame) const {
  if (!frame.number || frame.origin.series_id) return false;
  return tracker_.rewinds_after_pause(frame) ||
         (max_sample_number_ && tracker_.get_unwrapped_number(frame) < first_number_ - max_lateness_before_first);
}

bool ReorderBuffer::is_counter_reset(const Frame& frame) const {
  if (frame.kind != FrameKind::sample || !frame.number || tracker_.is_repeat(frame)) return false;
  if (precedes_series(frame)) return true;
  const std::int64_t number = *tracker_.get_unwrapped_number(frame);
  if (const auto buffered = buffered_.find(number); buffered != buffered_.end())
    return buffered->second.frame.kind == FrameKind::sample;
  return number <= max_sample_number_ && was_used(number);
}

bool ReorderBuffer::is_pending(const Frame& frame) const {
  if (!frame.number) return false;
  const std::int64_t number = *tracker_.get_unwrapped_number(frame);
  if (was_used(number)) return false;
  if (next_number_ && number < *next_number_) return number >= first_number_;
  return !buffered_.empty() && number < buffered_.rbegin()->first;
}

bool ReorderBuffer::would_congest(const Frame& frame) const {
  const bool is_half_full =
      2 * buffered_.size() >= rules_.reorder_frame_count || 2 * buffered_bytes_ >= rules_.reorder_bytes;
  return is_half_full && !buffered_.empty() && tracker_.get_unwrapped_number(frame) > buffered_.begin()->first;
}

void ReorderBuffer::push(Frame frame, SteadyTime now) {
  const bool is_repeat = tracker_.is_repeat(frame);
  const bool is_outside_series = precedes_series(frame);
  tracker_.track_frame(frame);
  if (!frame.number) {
    flush();
    frame.number = next_number_ = next_number_.value_or(0);
  }
  const std::int64_t number = *frame.number;
  if (frame.kind == FrameKind::sample) {
    if ((was_used(number) && !is_repeat) || (has_separate_numbering_ && !max_sample_number_)) resume_sample_numbering();
    has_separate_numbering_ = false;
  } else if (has_separate_numbering_ || was_used(number) || (is_outside_series && !is_in_gap(number))) {
    begin_separate_numbering(frame.kind);
    if (number == next_number_) ++*next_number_;
    return emit_frame(std::move(frame));
  }
  if (next_number_ && number < *next_number_) {
    if (!is_repeat) fill_gap(number);
    return emit_frame(std::move(frame));
  }
  buffered_bytes_ += estimate_memory_bytes(frame);
  buffered_.emplace(number, BufferedFrame{std::move(frame), now});
  while (buffered_.size() > rules_.reorder_frame_count || buffered_bytes_ > rules_.reorder_bytes) emit_first_frame();
  emit_ready_frames();
}

// Buffered frames of `kind` that arrived before the first frame of their run are emitted without recording a gap, since
// their numbers belong to a separate sequence.
void ReorderBuffer::begin_separate_numbering(FrameKind kind) {
  has_separate_numbering_ = true;
  const bool begins_run = latest_kind_ != kind;
  while (!buffered_.empty()) {
    begins_run&& buffered_.begin()->second.frame.kind == kind ? emit_frame(pop_first_frame()) : emit_first_frame();
  }
}

// Rewinds to the last sample frame: the numbers above it belonged to separately numbered darks or flats.
void ReorderBuffer::resume_sample_numbering() {
  const auto is_sample = [](const auto& entry) { return entry.second.frame.kind == FrameKind::sample; };
  while (!std::ranges::all_of(buffered_, is_sample)) emit_first_frame();
  next_number_.reset();
  if (max_sample_number_) next_number_ = *max_sample_number_ + 1;
  gaps_.erase(next_number_ ? gaps_.lower_bound(*next_number_) : gaps_.begin(), gaps_.end());
}

Frame ReorderBuffer::pop_first_frame() {
  Frame frame = std::move(buffered_.extract(buffered_.begin()).mapped().frame);
  buffered_bytes_ -= estimate_memory_bytes(frame);
  return frame;
}

void ReorderBuffer::emit_first_frame() {
  const std::int64_t number = buffered_.begin()->first;
  if (!next_number_) first_number_ = number;
  if (next_number_ && number > *next_number_) {
    gaps_.emplace(*next_number_, number);
    adjust_missing_count(number - *next_number_);
  }
  next_number_ = number + 1;
  emit_frame(pop_first_frame());
}

// No frame precedes 0, so a series that starts at 0 is emitted without delay.
void ReorderBuffer::emit_ready_frames() {
  const auto is_ready = [&](std::int64_t number) { return next_number_ ? number <= *next_number_ : number == 0; };
  while (!buffered_.empty() && is_ready(buffered_.begin()->first)) emit_first_frame();
}

void ReorderBuffer::fill_gap(std::int64_t number) {
  ++counters_.late_count;
  if (number < first_number_) {
    if (number + 1 < first_number_) gaps_.emplace(number + 1, first_number_);
    adjust_missing_count(first_number_ - number - 1);
    first_number_ = number;
  } else if (is_in_gap(number)) {
    const auto [gap_begin, gap_end] = *std::prev(gaps_.upper_bound(number));
    gaps_.erase(gap_begin);
    if (gap_begin < number) gaps_.emplace(gap_begin, number);
    if (number + 1 < gap_end) gaps_.emplace(number + 1, gap_end);
    adjust_missing_count(-1);
  }
}

void ReorderBuffer::adjust_missing_count(std::int64_t delta) {
  delta = std::min(delta, INT64_MAX / 2 - missing_count_);
  missing_count_ += delta;
  counters_.missing_count += delta;
  if (gaps_.size() > max_tracked_gap_count) gaps_.erase(gaps_.begin());
}

void ReorderBuffer::emit_frame(Frame frame) {
  if (frame.kind == FrameKind::sample) max_sample_number_ = std::max(max_sample_number_, frame.number);
  latest_kind_ = frame.kind;
  emit_(std::move(frame));
}

void ReorderBuffer::expire_timeouts(SteadyTime now) {
  std::optional<std::int64_t> last_expired_number;
  for (const auto& [number, buffered] : buffered_) {
    if (buffered.arrival_time + rules_.reorder_timeout <= now) last_expired_number = number;
  }
  while (!buffered_.empty() && buffered_.begin()->first <= last_expired_number) emit_first_frame();
  emit_ready_frames();
}

void ReorderBuffer::flush() {
  while (!buffered_.empty()) emit_first_frame();
}

std::optional<SteadyTime> ReorderBuffer::get_deadline() const {
  std::optional<SteadyTime> earliest;
  for (const auto& [number, buffered] : buffered_)
    earliest = get_earlier_time(earliest, buffered.arrival_time + rules_.reorder_timeout);
  return earliest;
}

}  // namespace driftd
