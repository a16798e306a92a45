#include "daemon/series/open_series.hpp"

#include <algorithm>
#include <utility>

namespace driftd {

OpenSeries::OpenSeries(std::optional<SeriesStart> start, const SeriesRules& rules, ReorderCounters& counters,
                       std::function<void(Event)> emit)
    : rules_(rules),
      counters_(counters),
      emit_(std::move(emit)),
      has_start_message_(start.has_value()),
      start_(std::move(start).value_or(SeriesStart{})),
      reorder_buffer_(rules, counters, [this](Frame frame) { label_frame(std::move(frame)); }),
      pattern_labeller_(rules, [this](Frame frame) { annotate_and_emit(std::move(frame)); }) {
  if (has_start_message_) socket_indices_.insert(start_.origin.socket_index);
}

bool OpenSeries::has_different_series_id(const EventOrigin& origin) const {
  return origin.series_id && start_.origin.series_id && origin.series_id != start_.origin.series_id;
}

bool OpenSeries::is_newer_than(const EventOrigin& origin) const {
  if (origin.series_id && start_.origin.series_id) return origin.series_id < start_.origin.series_id;
  return has_start_message_ && origin.message_number && origin.message_number < start_.origin.message_number;
}

bool OpenSeries::was_sent_before_end(const Frame& frame) const {
  const EventOrigin& origin = frame.origin;
  if (!origin.has_series_delimiters) return false;
  if (origin.series_id && start_.origin.series_id) return true;
  if (origin.message_number && end_origin_->message_number) return origin.message_number < end_origin_->message_number;
  return (origin.socket_index != end_origin_->socket_index && !may_follow_end(frame)) ||
         reorder_buffer_.is_pending(frame);
}

bool OpenSeries::may_follow_end(const Frame& frame) const {
  return frame.origin.has_series_delimiters && get_tracker().is_repeat(frame);
}

bool OpenSeries::accepts_frame(const Frame& frame) const {
  if (has_different_series_id(frame.origin) || (end_origin_ && !was_sent_before_end(frame))) return false;
  return !has_frames() ||
         (frame.raw.shape == shape_ && frame.raw.type == type_ && !reorder_buffer_.is_counter_reset(frame));
}

bool OpenSeries::matches_start(const SeriesStart& start) const {
  const EventOrigin& origin = start.origin;
  if (has_different_series_id(origin) || !start_.origin.has_series_delimiters || (end_origin_ && !origin.series_id))
    return false;
  if (!has_start_message_ && !has_emitted_start_ && origin.message_number &&
      origin.message_number < start_.origin.message_number)
    return true;
  if (uses_socket(origin.socket_index)) return false;
  return !has_start_message_ ||
         (start.name == start_.name && (origin.series_id || origin.message_number == start_.origin.message_number));
}

std::optional<SeriesStart> OpenSeries::make_continuation_start() const {
  if (!has_start_message_ || end_origin_) return std::nullopt;
  SeriesStart start = start_;
  start.frame_count.reset();
  return start;
}

void OpenSeries::merge_start(SeriesStart start) {
  socket_indices_.insert(start.origin.socket_index);
  if (!std::exchange(has_start_message_, true)) start_ = std::move(start);
}

void OpenSeries::push(Frame frame, SteadyTime now) {
  if (!has_start_message_ && !has_frames()) start_.origin = frame.origin;
  shape_ = frame.raw.shape;
  type_ = frame.raw.type;
  socket_indices_.insert(frame.origin.socket_index);
  has_sender_numbers_ = frame.number.has_value();
  ++received_count_;
  now_ = now;
  close_deadline_ = now + rules_.reorder_timeout;
  reorder_buffer_.push(std::move(frame), now);
}

void OpenSeries::emit_start(const Frame& first_frame) {
  SeriesStart start = start_;
  if (start.name.empty()) start.name = first_frame.origin.series_name;
  if (start.mask && start.mask->shape != shape_) start.mask.reset();
  for (const auto field : {&AcquisitionMetadata::pixel_width_m, &AcquisitionMetadata::pixel_height_m}) {
    if (!(start.acquisition.*field)) start.acquisition.*field = first_frame.acquisition.*field;
  }
  emit_(std::move(start));
}

void OpenSeries::label_frame(Frame frame) {
  if (!std::exchange(has_emitted_start_, true)) {
    emit_start(frame);
    pattern_labeller_.start_series(frame, has_start_message_ || (has_sender_numbers_ && frame.number == 0));
  }
  for (const auto field : {&AcquisitionMetadata::exposure_s, &AcquisitionMetadata::energy_ev}) {
    if (!(frame.acquisition.*field)) frame.acquisition.*field = start_.acquisition.*field;
  }
  pattern_labeller_.push(std::move(frame), now_);
}

void OpenSeries::annotate_and_emit(Frame frame) {
  if (const auto& sweep = start_.sweep; sweep && !rules_.ignores_angles) {
    rotation_detector_.force_rotating();
    const double angle = sweep->first_deg + static_cast<double>(*frame.number) * sweep->step_deg;
    frame.acquisition.angle_deg = frame.acquisition.angle_deg.value_or(angle);
  }
  const bool had_angle = rotation_detector_.has_seen_angle();
  rotation_detector_.mark_frame(frame);
  emit_first_angle_frame();
  if (had_angle || !rotation_detector_.has_seen_angle() || frame.is_rotating) return emit_(std::move(frame));
  first_angle_frame_ = std::move(frame);
  first_angle_deadline_ = now_ + rules_.reorder_timeout;
}

void OpenSeries::emit_first_angle_frame() {
  if (!first_angle_frame_) return;
  first_angle_frame_->is_rotating = rotation_detector_.is_rotating();
  emit_(*std::exchange(first_angle_frame_, std::nullopt));
}

void OpenSeries::mark_ended(const EventOrigin& origin, SteadyTime now) {
  if (has_different_series_id(origin)) return;
  end_origin_ = origin;
  close_deadline_ = now + rules_.reorder_timeout;
}

void OpenSeries::expire_timeouts(SteadyTime now) {
  now_ = now;
  reorder_buffer_.expire_timeouts(now);
  pattern_labeller_.expire_timeouts(now);
  if (now >= first_angle_deadline_) emit_first_angle_frame();
}

bool OpenSeries::is_ready_to_close(SteadyTime now) const {
  return end_origin_ && (now >= close_deadline_ || received_count_ == start_.frame_count);
}

std::optional<SteadyTime> OpenSeries::get_deadline() const {
  std::optional<SteadyTime> earliest =
      get_earlier_time(reorder_buffer_.get_deadline(), pattern_labeller_.get_deadline());
  if (first_angle_frame_) earliest = get_earlier_time(earliest, first_angle_deadline_);
  return end_origin_ ? get_earlier_time(earliest, close_deadline_) : earliest;
}

void OpenSeries::close(bool expects_remaining_frames) {
  reorder_buffer_.flush();
  pattern_labeller_.flush();
  emit_first_angle_frame();
  const std::int64_t unreceived_count = expects_remaining_frames ? start_.frame_count.value_or(0) - received_count_ : 0;
  const std::int64_t missing_count = std::max(reorder_buffer_.get_missing_count(), unreceived_count);
  counters_.missing_count += missing_count - reorder_buffer_.get_missing_count();
  if (has_frames()) emit_(SeriesEnd{.missing_count = missing_count});
}

}  // namespace driftd
