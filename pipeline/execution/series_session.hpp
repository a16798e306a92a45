#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "pipeline/core/frame_result.hpp"
#include "pipeline/core/processing_options.hpp"

namespace driftd {

class Executor;
struct SeriesChannel;

// A registration from elsewhere, such as another channel of the same detector.
struct PresetRegistration {
  AffineTransform transform;
  RegistrationStatus status = RegistrationStatus::aligned;
};

struct FrameInput {
  RawFrame raw;  // without an owner, the bytes must stay valid until the result is received
  FrameId id;
  float gain = 1;                            // multiplies the normalised frame, for exposure or monitor scaling
  float later_flat_weight = 0;               // 0 to 1: the weight of Calibration::later_flat
  bool requests_reference = false;           // the first usable frame from this one on becomes the reference
  bool is_rotating = false;                  // a projection of a rotation scan: normalised but not registered
  std::optional<PresetRegistration> preset;  // applied instead of registering
};

// Receives each transform as soon as it is known, before the frame is resampled and downloaded. It is called in frame
// order on the compute thread, and must neither block nor use the session. An exception cancels the pipeline.
using RegistrationCallback = std::function<void(const FrameId&, const RegistrationResult&)>;

// One series: raw frames in, results out in the same order. Created by Pipeline::open_series.
// One thread may call receive_result while another calls the other members; it may retain half of get_capacity()
// results. A thread that does both may have get_capacity() frames in flight or retained, earlier sessions included.
class SeriesSession {
 public:
  SeriesSession(SeriesSession&&) noexcept = default;
  SeriesSession& operator=(SeriesSession&&) = delete;
  // Finishes the series and discards the results that were not received. The callback is not called afterwards.
  ~SeriesSession();

  // Applies to the frames submitted from now on. The images must not be modified afterwards.
  void set_calibration(const Calibration& calibration);

  // Blocks while get_capacity() frames are in flight.
  void submit_frame(FrameInput input);

  // Blocks until the next result is in host memory. Returns nullopt after the last frame of a finished series.
  std::optional<FrameResult> receive_result();

  // Ends the input and returns at once. The future is ready when every frame has been computed.
  std::future<SeriesResult> finish_series();

  int get_capacity() const;

 private:
  friend class Pipeline;
  SeriesSession(std::shared_ptr<Executor> executor, std::shared_ptr<SeriesChannel> series);

  void require_open() const;

  std::shared_ptr<Executor> executor_;
  std::shared_ptr<SeriesChannel> series_;
  std::shared_ptr<const Calibration> calibration_ = std::make_shared<const Calibration>();
  bool is_finished_ = false;
};

}  // namespace driftd
