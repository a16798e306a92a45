#pragma once

#include <future>
#include <memory>
#include <vector>

#include "pipeline/execution/series_session.hpp"
#include "pipeline/opencl/buffer_pool.hpp"

namespace driftd {

// A frame between submit_frame and receive_result.
struct InFlightFrame {
  // Waits for the transfers, so that the host memory of a discarded frame outlives them.
  ~InFlightFrame();

  FrameInput input;
  std::shared_ptr<const Calibration> calibration;
  BufferPool::Lease input_slot;
  std::vector<std::shared_future<cl::Event>> uploads;  // each is ready once its copy is enqueued
  cl::Event download;
  FrameResult result;
};

using FramePointer = std::unique_ptr<InFlightFrame>;

}  // namespace driftd
