// Sorts the frames of one series by frame number, and counts missing numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include "daemon/events/events.hpp"
#include "daemon/series/counter_tracker.hpp"
#include "daemon/stream/input_settings.hpp"

namespace driftd {

struct ReorderCounters {
  std::uint64_t missing_count = 0;
  std::uint64_t late_count = 0;
};

// Darks and flats may share the sample frames' numbering, or have a separate sequence that restarts.
// Frames are passed in with the sender's number, and emitted with the unwrapped one.
class ReorderBuffer {
 public:
  // `counters` is updated before `emit` is called.
  ReorderBuffer(const SeriesRules& rules, ReorderCounters& counters, std::function<void(Frame)> emit)
      : rules_(rules), counters_(counters), emit_(std::move(emit)), tracker_(rules) {}

  // Whether `frame` shows that the sender's frame counter was reset.
  bool is_counter_reset(const Frame& frame) const;
  // Whether the number of `frame` has not been received although a higher number has.
  bool is_pending(const Frame& frame) const;
  // Whether `frame` would have to wait in a buffer that is at least half full.
  bool would_congest(const Frame& frame) const;

  void push(Frame frame, SteadyTime now);
  // Emits the frames buffered for `reorder_timeout` or longer, and counts the gaps before them as missing.
  void expire_timeouts(SteadyTime now);
  void flush();

  std::optional<SteadyTime> get_deadline() const;
  std::int64_t get_missing_count() const { return missing_count_; }
  const CounterTracker& get_tracker() const { return tracker_; }

 private:
  struct BufferedFrame {
    Frame frame;
    SteadyTime arrival_time;
  };

  bool is_in_gap(std::int64_t number) const;
  bool was_used(std::int64_t number) const;
  bool precedes_series(const Frame& frame) const;
  void begin_separate_numbering(FrameKind kind);
  void resume_sample_numbering();
  Frame pop_first_frame();
  void emit_first_frame();
  void emit_ready_frames();
  void fill_gap(std::int64_t number);
  void adjust_missing_count(std::int64_t delta);
  void emit_frame(Frame frame);

  const SeriesRules& rules_;
  ReorderCounters& counters_;
  std::function<void(Frame)> emit_;

  CounterTracker tracker_;
  std::multimap<std::int64_t, BufferedFrame> buffered_;  // repeats are in arrival order
  std::size_t buffered_bytes_ = 0;
  // After the first emitted frame, all numbers in [`first_number_`, `next_number_`) are used, except `gaps_`.
  std::optional<std::int64_t> next_number_;
  std::int64_t first_number_ = 0;
  std::map<std::int64_t, std::int64_t> gaps_;  // half-open ranges, begin to end
  std::optional<std::int64_t> max_sample_number_;
  std::optional<FrameKind> latest_kind_;
  bool has_separate_numbering_ = false;  // the current darks or flats have their own sequence
  std::int64_t missing_count_ = 0;
};

}  // namespace driftd
