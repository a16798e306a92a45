#include "daemon/series/sequencer.hpp"

#include <utility>

namespace driftd {

void Sequencer::push(Event event, SteadyTime now) {
  std::visit([&](auto& alternative) { handle_event(std::move(alternative), now); }, event);
  if (current_ && current_->is_ready_to_close(SteadyTime::min())) close_current(true);
}

void Sequencer::handle_event(SeriesStart start, SteadyTime now) {
  if (current_ && current_->matches_start(start)) return current_->merge_start(std::move(start));
  aborted_series_id_ = current_ ? current_->get_origin().series_id : std::nullopt;
  if (current_ && current_->has_frames() && stragglers_.empty()) {
    previous_ = std::move(current_);
    previous_->mark_ended({.socket_index = start.origin.socket_index, .message_number = start.origin.message_number},
                          now);
  }
  close_current(true);
  current_ = open_series(std::move(start));
}

void Sequencer::handle_event(const SeriesEnd& end, SteadyTime now) {
  if (current_ && !current_->is_newer_than(end.origin)) {
    current_->mark_ended(end.origin, now);
  } else if (previous_) {
    previous_->mark_ended(end.origin, now);
  }
}

void Sequencer::handle_event(Frame frame, SteadyTime now) {
  if (frame.kind == FrameKind::sample && kind_override_.frame_count > 0) {
    frame.kind = kind_override_.kind;
    --kind_override_.frame_count;
  }
  if (is_straggler(frame)) return handle_straggler(std::move(frame), now);
  if (current_ && !current_->accepts_frame(frame)) {
    const bool is_same_series = frame.origin.series_id && frame.origin.series_id == current_->get_origin().series_id;
    is_same_series ? split_current() : close_current(true);
  }
  close_previous();
  if (!current_) current_ = open_series(std::nullopt);
  current_->push(std::move(frame), now);
  straggler_deadline_ = now + 2 * rules_.reorder_timeout;
}

// A restarted sender also has a lower series counter, but it starts with frame 0.
bool Sequencer::is_straggler(const Frame& frame) const {
  if (!current_)
    return previous_ && frame.origin.series_id && frame.origin.series_id == previous_->get_origin().series_id;
  if (!current_->is_newer_than(frame.origin)) return false;
  const bool is_restart = frame.number == 0 && !(aborted_series_id_ && frame.origin.series_id == aborted_series_id_);
  return !current_->has_frames() || (!is_restart && !current_->has_ended());
}

void Sequencer::handle_straggler(Frame frame, SteadyTime now) {
  if (!current_ || !current_->has_frames()) return push_to_previous(std::move(frame), now);
  if (stragglers_.empty()) straggler_deadline_ = now + 2 * rules_.reorder_timeout;
  straggler_bytes_ += estimate_memory_bytes(frame);
  stragglers_.push_back(std::move(frame));
  if (stragglers_.size() > rules_.reorder_frame_count || straggler_bytes_ > rules_.reorder_bytes) split_current();
}

void Sequencer::push_to_previous(Frame frame, SteadyTime now) {
  if (previous_ && !previous_->accepts_frame(frame)) close_previous();
  if (!previous_) previous_ = open_series(std::nullopt);
  previous_->push(std::move(frame), now);
}

Sequencer::SeriesPointer Sequencer::open_series(std::optional<SeriesStart> start) {
  return std::make_unique<OpenSeries>(std::move(start), rules_, counters_, [this](Event event) {
    auto* emitted_start = std::get_if<SeriesStart>(&event);
    if (emitted_start && next_name_) emitted_start->name = *std::exchange(next_name_, std::nullopt);
    emit_(std::move(event));
  });
}

void Sequencer::close_previous() {
  if (const SeriesPointer series = std::move(previous_)) series->close(true);
}

void Sequencer::close_current(bool expects_remaining_frames) {
  if (const SeriesPointer series = std::move(current_)) series->close(expects_remaining_frames);
  straggler_bytes_ = 0;
  for (Frame& frame : std::exchange(stragglers_, {})) push_to_previous(std::move(frame), {});
}

// Closes the current output series and continues the sender's series in a new one.
void Sequencer::split_current() {
  std::optional<SeriesStart> start = current_->make_continuation_start();
  close_current(current_->has_ended());
  if (start) current_ = open_series(std::move(start));
}

void Sequencer::expire_timeouts(SteadyTime now) {
  if (!stragglers_.empty() && now >= straggler_deadline_) split_current();
  if (current_) current_->expire_timeouts(now);
  if (current_ && current_->is_ready_to_close(now)) close_current(true);
  if (previous_) previous_->expire_timeouts(now);
  if (previous_ && previous_->is_ready_to_close(now)) close_previous();
}

std::optional<SteadyTime> Sequencer::get_deadline() const {
  std::optional<SteadyTime> earliest;
  if (!stragglers_.empty()) earliest = straggler_deadline_;
  if (current_) earliest = get_earlier_time(earliest, current_->get_deadline());
  return previous_ ? get_earlier_time(earliest, previous_->get_deadline()) : earliest;
}

void Sequencer::finish() {
  close_current(true);
  close_previous();
}

void Sequencer::end_series() {
  if (current_ && current_->has_frames()) split_current();
  close_previous();
}

EventPriority Sequencer::get_priority(const Event& event) const {
  if (const auto* start = std::get_if<SeriesStart>(&event))
    return {current_ && !current_->matches_start(*start), INT64_MIN};
  const auto* frame = std::get_if<Frame>(&event);
  if (!frame) return {false, INT64_MAX};
  if (!current_ || is_straggler(*frame)) return {false, frame->number.value_or(0)};
  return {!current_->accepts_frame(*frame) || current_->may_follow_end(*frame),
          current_->get_tracker().get_unwrapped_number(*frame).value_or(0), current_->is_congested_by(*frame)};
}

}  // namespace driftd
