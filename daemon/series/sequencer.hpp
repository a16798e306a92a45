// Converts events in arrival order into well-formed series: a start, one or more frames of one shape and type, an end.
// It has no thread and reads no clock.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/series/open_series.hpp"

namespace driftd {

// Merge order across sockets: events that do not end a series come first, then the lowest `sequence_number`.
struct EventPriority {
  bool ends_series = false;
  std::int64_t sequence_number = 0;
  bool congests_buffer = false;

  // Whether pushing the event could skip frames that another socket may still deliver.
  bool should_wait() const { return ends_series || congests_buffer; }
};

class Sequencer {
 public:
  Sequencer(SeriesRules rules, std::function<void(Event)> emit) : rules_(std::move(rules)), emit_(std::move(emit)) {}
  Sequencer(const Sequencer&) = delete;
  Sequencer& operator=(const Sequencer&) = delete;

  void push(Event event, SteadyTime now = {});
  // Call at get_deadline(), but only while no event is queued: a queued event may be the missing frame.
  void expire_timeouts(SteadyTime now);
  std::optional<SteadyTime> get_deadline() const;
  // Closes all open series at the end of the input.
  void finish();

  // Subsequent frames start a new series.
  void end_series();
  void set_next_series_name(std::string name) { next_name_ = std::move(name); }
  // Relabels the next `run.frame_count` sample frames as `run.kind`.
  void override_next_kinds(KindRun run) { kind_override_ = run; }

  EventPriority get_priority(const Event& event) const;
  bool expects_more_from(int socket_index) const { return current_ && current_->uses_socket(socket_index); }
  const ReorderCounters& get_counters() const { return counters_; }

 private:
  using SeriesPointer = std::unique_ptr<OpenSeries>;

  void handle_event(SeriesStart start, SteadyTime now);
  void handle_event(Frame frame, SteadyTime now);
  void handle_event(const SeriesEnd& end, SteadyTime now);
  bool is_straggler(const Frame& frame) const;
  void handle_straggler(Frame frame, SteadyTime now);
  void push_to_previous(Frame frame, SteadyTime now);
  SeriesPointer open_series(std::optional<SeriesStart> start);
  void close_previous();
  void close_current(bool expects_remaining_frames);
  void split_current();

  SeriesRules rules_;
  std::function<void(Event)> emit_;
  ReorderCounters counters_;
  SeriesPointer current_;
  SeriesPointer previous_;         // stays open for late frames until `current_` has a frame
  std::vector<Frame> stragglers_;  // from an earlier series; emitted after `current_` to avoid splitting it
  std::size_t straggler_bytes_ = 0;
  SteadyTime straggler_deadline_;
  std::optional<std::int64_t> aborted_series_id_;  // the series that was still open at the latest start
  std::optional<std::string> next_name_;
  KindRun kind_override_;
};

}  // namespace driftd
