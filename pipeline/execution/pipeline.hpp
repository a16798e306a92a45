// The entry point of the library. docs/library.md has an example.
#pragma once

#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "pipeline/core/device_error.hpp"
#include "pipeline/core/tuning.hpp"
#include "pipeline/execution/series_session.hpp"
#include "pipeline/opencl/device_selection.hpp"

namespace driftd {

struct PipelineOptions {
  DeviceInfo device;  // from select_device
  Tuning tuning;
  std::filesystem::path kernel_cache;  // directory for compiled kernels; empty: no cache
  bool enable_profiling = false;       // for take_stage_seconds
};

// Owns a device and its compiled kernels, and processes one series after another.
// An invalid argument throws std::invalid_argument and changes nothing. A failure of the device throws DeviceError; if
// frames were in flight, it cancels the pipeline.
class Pipeline {
 public:
  // Compiles every kernel, so that no frame waits for the compiler.
  explicit Pipeline(const PipelineOptions& options);
  // Cancels the frames in flight.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Starts a series. Throws std::logic_error unless the previous session has been finished or destroyed; its results
  // may still be pending. Buffers are reused if the frame sizes are unchanged. Otherwise this call waits until the
  // earlier frames are computed, and allocates. `on_registered` may be empty.
  SeriesSession open_series(const ProcessingOptions& options, const FrameFormat& format,
                            RegistrationCallback on_registered = {});

  // Abandons the frames in flight. From now on open_series, submit_frame, receive_result and the futures of unfinished
  // series throw the first `error`. Thread-safe.
  void cancel(const std::exception_ptr& error);

  // Returns a copy in pinned memory, which is uploaded without a staging copy.
  RawFrame pin_frame(const RawFrame& frame);

  // The device time of each kernel and transfer since the last call.
  std::map<std::string, double> take_stage_seconds();

 private:
  std::shared_ptr<Executor> executor_;
};

}  // namespace driftd
