// The state of one series, from its start message or first frame until it is closed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>

#include "daemon/events/rotation_detector.hpp"
#include "daemon/series/pattern_labeller.hpp"
#include "daemon/series/reorder_buffer.hpp"

namespace driftd {

class OpenSeries {
 public:
  // Emits nothing until it has a frame. If `start` is nullopt, the start event is derived from the first frame.
  OpenSeries(std::optional<SeriesStart> start, const SeriesRules& rules, ReorderCounters& counters,
             std::function<void(Event)> emit);
  OpenSeries(const OpenSeries&) = delete;
  OpenSeries& operator=(const OpenSeries&) = delete;

  bool accepts_frame(const Frame& frame) const;
  // Whether `start` is this series' own start message, received late or on a socket that it has not yet used.
  bool matches_start(const SeriesStart& start) const;
  // Whether the sender's counters in `origin` belong to an earlier series.
  bool is_newer_than(const EventOrigin& origin) const;
  bool is_congested_by(const Frame& frame) const { return reorder_buffer_.would_congest(frame); }
  // Whether `frame` repeats a number in a protocol whose end message may still be queued on another socket.
  bool may_follow_end(const Frame& frame) const;
  const CounterTracker& get_tracker() const { return reorder_buffer_.get_tracker(); }
  bool uses_socket(int socket_index) const { return socket_indices_.contains(socket_index); }
  bool has_frames() const { return received_count_ > 0; }
  bool has_ended() const { return end_origin_.has_value(); }
  const EventOrigin& get_origin() const { return start_.origin; }
  // Returns the start event for the series that continues this one after a split.
  std::optional<SeriesStart> make_continuation_start() const;

  void merge_start(SeriesStart start);
  void push(Frame frame, SteadyTime now);
  // The series stays open for `reorder_timeout`, for frames that arrive after its end message.
  void mark_ended(const EventOrigin& origin, SteadyTime now);
  void expire_timeouts(SteadyTime now);
  bool is_ready_to_close(SteadyTime now) const;
  std::optional<SteadyTime> get_deadline() const;
  // If `expects_remaining_frames`, declared frames that were not received count as missing.
  void close(bool expects_remaining_frames);

 private:
  bool has_different_series_id(const EventOrigin& origin) const;
  bool was_sent_before_end(const Frame& frame) const;
  void emit_start(const Frame& first_frame);
  void label_frame(Frame frame);
  void annotate_and_emit(Frame frame);
  void emit_first_angle_frame();

  const SeriesRules& rules_;
  ReorderCounters& counters_;
  std::function<void(Event)> emit_;
  bool has_start_message_;
  SeriesStart start_;
  ReorderBuffer reorder_buffer_;
  PatternLabeller pattern_labeller_;
  RotationDetector rotation_detector_;
  std::set<int> socket_indices_;
  Shape shape_;
  PixelType type_{};
  std::int64_t received_count_ = 0;
  bool has_emitted_start_ = false;
  bool has_sender_numbers_ = false;
  std::optional<Frame> first_angle_frame_;  // held until the next frame shows whether the angle changes
  SteadyTime first_angle_deadline_;
  SteadyTime now_;
  std::optional<EventOrigin> end_origin_;
  SteadyTime close_deadline_;
};

}  // namespace driftd
