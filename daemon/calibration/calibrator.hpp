// Selects each frame's calibration from the images of the files and the runs of darks and flats in the stream.
// A run is a sequence of consecutive frames of one kind, shape and exposure, and for flats of one energy.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "daemon/calibration/calibration_store.hpp"
#include "daemon/calibration/correction_settings.hpp"
#include "daemon/calibration/gap_tracker.hpp"
#include "daemon/system/log.hpp"

namespace driftd {

// Not thread-safe. Call in frame order.
class Calibrator {
 public:
  // `on_run` receives the reduced image of each run, accepted or not, synchronously from the call that ends the run.
  Calibrator(CorrectionSettings settings, CalibrationSet file_set, std::function<void(SharedCalibrationImage)> on_run);
  ~Calibrator();
  Calibrator(const Calibrator&) = delete;
  Calibrator& operator=(const Calibrator&) = delete;

  // Darks or flats from the stream are kept if their URLs in `settings` are unchanged.
  void reload(CorrectionSettings settings, CalibrationSet file_set);
  // Replaces one image of the files, without validation. `image` may be null.
  void set_file_image(CalibrationRole role, SharedCalibrationImage image) {
    file_set_.get_image(role) = std::move(image);
  }

  // Merges `start.mask` with the user's mask for this series. `start.acquisition` supplies values that frames lack.
  void start_series(const SeriesStart& start);

  // Adds a dark or flat frame to its run.
  // Throws std::invalid_argument if the run exceeds the frame limit or the temporary disk space.
  void add_frame(const Frame& frame);

  // Call at the end of a series.
  void end_run();

  // Ends the current run unless `frame` is late, and returns the calibration for that sample frame. Only images from
  // files can differ from it in shape.
  FrameCalibration select_calibration(const Frame& frame);

  // The images of the latest selection that have `shape`.
  std::vector<SharedCalibrationImage> get_selected_images(Shape shape) const;

  CalibrationStore& get_store() { return store_; }

 private:
  struct OpenRun;

  struct SeriesState {
    AcquisitionMetadata acquisition;
    GapTracker gap_tracker;
    bool has_sample = false;
    std::array<std::int64_t, 2> run_lengths{};  // of the latest accepted dark and flat
  };

  AcquisitionMetadata complete_acquisition(AcquisitionMetadata acquisition) const;
  bool can_join_run(const std::unique_ptr<OpenRun>& run, const Frame& frame) const;
  void reduce_run(std::unique_ptr<OpenRun> run);
  SharedCalibrationImage find_dark(Shape shape, const AcquisitionMetadata& acquisition) const;
  SharedCalibrationImage find_flat_dark(const CalibrationSet& set, Shape shape);
  void activate_set(CalibrationSet set, Shape shape);
  CalibrationStatus compute_status(Shape shape, const AcquisitionMetadata& acquisition) const;
  float compute_gain(const Frame& frame, const AcquisitionMetadata& acquisition, float later_flat_weight);

  CorrectionSettings settings_;
  CalibrationSet file_set_;
  std::function<void(SharedCalibrationImage)> on_run_;
  CalibrationStore store_;
  std::array<Shape, 2> rejected_shapes_{};   // of the latest dark and flat that failed their check
  SharedCalibrationImage unconfirmed_flat_;  // kept in place of a later flat that may have been valid

  SeriesState series_;
  SharedImage start_mask_;
  SharedCalibrationImage stream_mask_;  // `start_mask_` as zeros and ones
  SharedCalibrationImage merged_mask_;
  std::unique_ptr<OpenRun> run_;
  std::unique_ptr<OpenRun> late_run_;  // late frames that cannot join `run_`, and must not end it

  std::shared_ptr<const CalibrationSet> active_set_ = std::make_shared<const CalibrationSet>();
  SharedCalibrationImage stream_flat_dark_;  // cached, because the writer deduplicates by pointer
  CalibrationStatus latest_status_ = CalibrationStatus::suitable;
  ThrottledLog run_log_;
  ThrottledLog frame_log_;
};

}  // namespace driftd
