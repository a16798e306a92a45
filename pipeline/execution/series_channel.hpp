#pragma once

#include <cstdint>
#include <future>
#include <mutex>

#include "pipeline/concurrency/bounded_queue.hpp"
#include "pipeline/execution/in_flight_frame.hpp"

namespace driftd {

// What a SeriesSession shares with the compute thread.
struct SeriesChannel {
  SeriesChannel(ProcessingOptions series_options, FrameFormat frame_format, RegistrationCallback on_registered)
      : options(std::move(series_options)), format(frame_format), on_registered_(std::move(on_registered)) {}

  void report_registration(const FrameResult& frame) {
    const std::lock_guard lock(callback_mutex_);
    if (on_registered_) on_registered_(frame.id, frame.registration);
  }

  // Removes the callback and discards present and future results, which frees their buffers.
  void detach() {
    computed_frames.close();
    while (computed_frames.try_pop()) continue;
    const std::lock_guard lock(callback_mutex_);
    on_registered_ = nullptr;
  }

  const ProcessingOptions options;
  const FrameFormat format;
  int capacity = 0;
  BoundedQueue<FramePointer> computed_frames{SIZE_MAX};  // bounded by the buffer pools
  std::promise<SeriesResult> result;

 private:
  std::mutex callback_mutex_;
  RegistrationCallback on_registered_;
};

}  // namespace driftd
