#include "daemon/series/pattern_labeller.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/events/beam_check.hpp"
#include "daemon/system/log.hpp"

namespace driftd {
namespace {

// Long enough to move the sample out of the beam between darks and flats. The frame's exposure is added.
constexpr std::chrono::seconds pattern_hold_timeout{30};
constexpr double max_awaited_exposure_s = 3600;

bool is_dark_or_flat(FrameKind kind) { return kind == FrameKind::dark || kind == FrameKind::flat; }

// A moving sample makes some areas brighter and others darker, so both directions are tested.
bool is_brighter(const RawFrame& bright_frame, const RawFrame& dim_frame) {
  const Image bright = to_image(bright_frame);
  const Image dim = to_image(dim_frame);
  return has_beam(bright, dim) && !has_beam(dim, bright);
}

}  // namespace

void PatternLabeller::start_series(const Frame& first_frame, bool has_seen_start) {
  first_number_ = *first_frame.number;
  counts_from_zero_ = first_frame.origin.has_series_delimiters;
  if (!has_seen_start && std::ranges::any_of(rules_.pattern, is_dark_or_flat, &KindRun::kind))
    state_ = State::unverified;
}

FrameKind PatternLabeller::get_pattern_kind(std::int64_t index) const {
  std::int64_t period = 0;
  for (const KindRun& run : rules_.pattern) period += run.frame_count;
  if (index < 0 || period == 0 || state_ == State::rejected) return FrameKind::sample;
  if (rules_.repeats_pattern) index %= period;
  for (const KindRun& run : rules_.pattern) {
    index -= run.frame_count;
    if (index < 0) return run.kind;
  }
  return FrameKind::sample;
}

void PatternLabeller::push(Frame frame, SteadyTime now) {
  // The index is the frame number, so that a lost frame does not shift the pattern, unless that number is constant.
  std::int64_t index = *frame.number - (counts_from_zero_ ? 0 : first_number_);
  if (*frame.number != first_number_) constant_count_.reset();
  if (constant_count_) index += (*constant_count_)++;

  const bool is_labelled = frame.kind != FrameKind::sample;
  const FrameKind kind = is_labelled ? frame.kind : get_pattern_kind(index);
  if (state_ == State::unverified && !is_labelled) verify_pattern(frame.raw, kind);
  if (candidate_) return hold_frame({std::move(frame), kind}, now);
  if (state_ == State::applied) frame.kind = kind;
  emit_(std::move(frame));
}

void PatternLabeller::verify_pattern(const RawFrame& raw, FrameKind kind) {
  if (kind == FrameKind::skip) return;
  if (!candidate_ || candidate_->kind == kind) {
    if (is_dark_or_flat(kind)) candidate_ = CalibrationFrame{raw, kind};
    return;
  }
  const RawFrame& previous = candidate_->raw;
  if (candidate_->kind == FrameKind::dark ? is_brighter(raw, previous) : is_brighter(previous, raw)) {
    state_ = State::applied;
    emit_held_frames();
  } else {
    reject_pattern("the intensity does not change where the pattern's darks or flats end");
  }
}

void PatternLabeller::reject_pattern(std::string_view reason) {
  static ThrottledLog rejection_log;
  rejection_log.log_warning(
      "input.kinds.pattern is not applied to frames {} to {}, which are stored as sample frames: the start of the "
      "series was not received, and {}",
      *held_.front().frame.number, *held_.back().frame.number, reason);
  // A pattern that counts from frame 0 is not shifted, so its next run may still pass.
  if (!counts_from_zero_) state_ = State::rejected;
  emit_held_frames();
}

void PatternLabeller::hold_frame(HeldFrame held, SteadyTime now) {
  const std::chrono::duration<double> exposure(
      std::min(std::fmax(held.frame.acquisition.exposure_s.value_or(0), 0), max_awaited_exposure_s));
  deadline_ = now + pattern_hold_timeout + std::chrono::ceil<std::chrono::seconds>(exposure);
  held_bytes_ += estimate_memory_bytes(held.frame);
  held_.push_back(std::move(held));
  while (held_bytes_ > rules_.reorder_bytes && held_.size() > 1) {
    static ThrottledLog overflow_log;
    overflow_log.log_warning(
        "frame {} is stored without applying input.kinds.pattern: the frames held to verify it exceed "
        "input.reorder.mib ({})",
        *held_.front().frame.number, rules_.reorder_bytes >> 20);
    emit_oldest_frame();
  }
}

void PatternLabeller::emit_oldest_frame() {
  HeldFrame held = std::move(held_.front());
  held_.pop_front();
  held_bytes_ -= estimate_memory_bytes(held.frame);
  if (state_ == State::applied) held.frame.kind = held.pattern_kind;
  emit_(std::move(held.frame));
}

void PatternLabeller::emit_held_frames() {
  candidate_.reset();
  while (!held_.empty()) emit_oldest_frame();
}

void PatternLabeller::expire_timeouts(SteadyTime now) {
  if (now >= deadline_) flush();
}

void PatternLabeller::flush() {
  if (!held_.empty()) reject_pattern("no frame of the pattern's next kind arrived");
}

}  // namespace driftd
