#pragma once

#include <cstdint>
#include <mutex>

namespace driftd {

// Since construction of the SeriesProcessor. Frames not counted here are in flight, or arrived as dropped.
struct FrameCounters {
  std::uint64_t written = 0;
  std::uint64_t unaligned = 0;      // of `written`
  std::uint64_t miscalibrated = 0;  // passed to the writer with a CalibrationStatus other than `suitable`
  std::uint64_t calibration = 0;
  std::uint64_t skipped = 0;  // marked so by the sender
  std::uint64_t refused = 0;  // not stored; the log has the cause
  std::uint64_t series = 0;   // files finished

  // These tell a hung device from a slow disk.
  std::uint64_t submitted = 0;  // sample frames, uncorrected ones too
  std::uint64_t completed = 0;  // of `submitted`: past the pipeline, written or not
  std::uint64_t writer_calls_started = 0;
  std::uint64_t writer_calls_finished = 0;  // a call blocks while the disk does
};

// One mutex for all counters, so that a snapshot is consistent.
class SharedFrameCounters {
 public:
  void add(std::uint64_t FrameCounters::* counter, std::int64_t amount = 1) {
    const std::lock_guard lock(mutex_);
    counters_.*counter += amount;
  }

  void add_written(std::int64_t frame_count, std::int64_t unaligned_count) {
    const std::lock_guard lock(mutex_);
    counters_.written += frame_count;
    counters_.unaligned += unaligned_count;
  }

  FrameCounters get_snapshot() const {
    const std::lock_guard lock(mutex_);
    return counters_;
  }

 private:
  mutable std::mutex mutex_;
  FrameCounters counters_;
};

}  // namespace driftd
