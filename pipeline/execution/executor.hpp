#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "pipeline/execution/batch_processor.hpp"
#include "pipeline/execution/frame_uploader.hpp"
#include "pipeline/execution/pipeline.hpp"
#include "pipeline/execution/series_channel.hpp"

namespace driftd {

// The threads of a Pipeline. Uploads, computation and downloads of different frames overlap. Arguments are validated.
class Executor {
 public:
  explicit Executor(const PipelineOptions& options);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  void open_series(const std::shared_ptr<SeriesChannel>& series);
  // These two apply to the series opened last.
  void submit_frame(FrameInput input, std::shared_ptr<const Calibration> calibration);
  void finish_series();

  // Waits for the download of a computed frame.
  FrameResult download_result(InFlightFrame& frame);

  void cancel(const std::exception_ptr& error);
  // Cancels, and joins the compute thread.
  void stop();

  DeviceContext& get_device() { return device_; }

 private:
  void allocate_buffers(const BufferGeometry& geometry);
  void run_compute_loop();
  // Computes `first` and the frames that follow it, up to the end of their series. False if cancelled.
  bool compute_series(SeriesChannel& series, FramePointer first, SeriesResult& result);
  void rethrow_failure();

  Tuning tuning_;
  DeviceContext device_;
  Fft fft_;
  FrameUploader uploader_;

  std::mutex mutex_;
  std::condition_variable series_completed_;
  std::deque<std::shared_ptr<SeriesChannel>> pending_series_;  // opened and not fully computed, oldest first
  std::unique_ptr<BatchProcessor> batch_processor_;            // replaced only while no series is pending
  std::exception_ptr failure_;
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<bool> has_open_series_ = false;

  // Null marks the end of a series. The buffer pools bound the frames, and this capacity the empty series.
  BoundedQueue<FramePointer> submitted_frames_{4096};
  std::thread compute_thread_;
};

}  // namespace driftd
