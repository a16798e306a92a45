#pragma once

#include "pipeline/concurrency/thread_pool.hpp"
#include "pipeline/execution/in_flight_frame.hpp"

namespace driftd {

// Copies raw frames to the device through pinned memory. One thread cannot fill that memory as fast as the bus reads
// it.
class FrameUploader {
 public:
  // A `thread_count` of 0 selects the thread budget.
  FrameUploader(DeviceContext& device, int thread_count);

  // Copies frame.input.raw to its slot in `target`, and fills frame.uploads. An unpinned frame is released as soon as
  // it has been staged.
  void start_upload(InFlightFrame& frame, const cl::Buffer& target);

 private:
  DeviceContext& device_;
  ThreadPool threads_;
};

}  // namespace driftd
