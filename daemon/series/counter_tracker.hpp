// Follows the sender's frame counter through one series: its wraps, repeats and pauses.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "daemon/series/steady_time.hpp"
#include "daemon/stream/input_settings.hpp"

namespace driftd {

// Every `frame` is passed in arrival order, with the number that the sender gave it.
class CounterTracker {
 public:
  explicit CounterTracker(const SeriesRules& rules);

  // Returns the frame's number on a counter that does not wrap, or nullopt if it has no number.
  std::optional<std::int64_t> get_unwrapped_number(const Frame& frame) const;
  // Whether `frame` is a sample frame with the number of the previous or of the highest sample frame.
  bool is_repeat(const Frame& frame) const;
  // Whether `frame` follows a pause and is numbered below every sample frame, so that reordering cannot explain it.
  bool rewinds_after_pause(const Frame& frame) const;

  // Records `frame` and unwraps its number. If that changes it, the sender's value goes into the frame's metadata.
  void track_frame(Frame& frame);

 private:
  struct PreviousFrame {
    std::int64_t sender_number = 0;
    std::int64_t number = 0;
  };

  struct SampleHistory {
    std::int64_t min_number = 0;
    std::int64_t max_number = 0;
    std::int64_t previous_number = 0;
    SteadyTime previous_time;
  };

  bool follows_pause(const Frame& frame) const;

  std::chrono::milliseconds min_pause_;
  std::optional<PreviousFrame> previous_;
  std::optional<SampleHistory> samples_;
};

}  // namespace driftd
