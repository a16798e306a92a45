// Assigns the kinds of `kinds.pattern` to the ordered frames of one series.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string_view>

#include "daemon/series/steady_time.hpp"
#include "daemon/stream/input_settings.hpp"

namespace driftd {

// If the start of the series was not seen, the pattern may fall on sample frames. Frames are then held from its first
// dark or flat to the next change of kind, and the pattern applies only if the pixels show that change.
class PatternLabeller {
 public:
  PatternLabeller(const SeriesRules& rules, std::function<void(Frame)> emit) : rules_(rules), emit_(std::move(emit)) {}

  // Call once, before the first push().
  void start_series(const Frame& first_frame, bool has_seen_start);
  void push(Frame frame, SteadyTime now);
  void expire_timeouts(SteadyTime now);
  // Emits the held frames without applying the pattern.
  void flush();
  std::optional<SteadyTime> get_deadline() const { return held_.empty() ? std::nullopt : std::optional(deadline_); }

 private:
  enum class State { unverified, applied, rejected };

  struct HeldFrame {
    Frame frame;
    FrameKind pattern_kind;
  };

  struct CalibrationFrame {
    RawFrame raw;
    FrameKind kind;
  };

  FrameKind get_pattern_kind(std::int64_t index) const;
  void verify_pattern(const RawFrame& raw, FrameKind kind);
  void reject_pattern(std::string_view reason);
  void hold_frame(HeldFrame held, SteadyTime now);
  void emit_oldest_frame();
  void emit_held_frames();

  const SeriesRules& rules_;
  std::function<void(Frame)> emit_;
  State state_ = State::applied;
  bool counts_from_zero_ = false;
  std::int64_t first_number_ = 0;
  std::optional<std::int64_t> constant_count_ = 0;  // frames so far, while all have `first_number_`
  std::optional<CalibrationFrame> candidate_;       // the latest dark or flat of the unverified pattern
  std::deque<HeldFrame> held_;
  std::size_t held_bytes_ = 0;
  SteadyTime deadline_;
};

}  // namespace driftd
