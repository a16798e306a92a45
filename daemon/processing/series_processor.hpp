// Turns well-formed series into files: the one path for live and offline processing.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/calibration/calibrator.hpp"
#include "daemon/processing/output_stage.hpp"
#include "daemon/processing/settings.hpp"

namespace driftd {

// Selects each frame's calibration, submits its pixels to the pipeline and its metadata to the OutputStage.
// Call push_event, set_file_image, finish and finish_after_failure from one thread at a time; the other members are
// thread-safe.
class SeriesProcessor {
 public:
  // Validates the output directory, selects the device and compiles the kernels.
  // In streaming mode, restores the darks and flats that an unclean stop has left.
  explicit SeriesProcessor(std::shared_ptr<const Settings> settings, ProcessorObservers observers = {});
  ~SeriesProcessor();
  SeriesProcessor(const SeriesProcessor&) = delete;
  SeriesProcessor& operator=(const SeriesProcessor&) = delete;

  // Takes a start, numbered frames of one format, an end, and so on. Blocks while the device or the disk is behind.
  // A frame that does not fit the settings is stored uncorrected; in offline mode its source has it, so it is refused.
  // `preset` replaces the registration of a sample frame.
  void push_event(Event event, const std::optional<PresetRegistration>& preset = std::nullopt);

  // Replaces a calibration image of the settings from the next frame on. `image` may be null.
  void set_file_image(CalibrationRole role, SharedCalibrationImage image) {
    calibrator_.set_file_image(role, std::move(image));
  }

  // Ends the series, and blocks until every file is complete.
  void finish();
  // After `finish`, at a clean stop: the next start does not restore the stream's darks and flats.
  void remove_calibration_backup() { backup_.remove_images(); }
  // Finishes the files as far as possible. The counters are final when it returns.
  void finish_after_failure();
  // The same without waiting for the device, whose later results are ignored.
  void finish_without_device() { output_.close_writer(); }

  // `settings` apply from the next series; with `is_immediate`, their calibration applies from the next frame.
  // Returns whether it does: an earlier change that is pending until the next series delays this one too.
  bool reload_settings(std::shared_ptr<const Settings> settings, bool is_immediate);
  // The first usable frame that is received from now on becomes the reference, however many are queued before it.
  void request_reference() { reference_request_time_ = Instant::clock::now(); }
  // Stops retrying failed writes.
  void cancel_retries() { output_.cancel_retries(); }

  FrameCounters get_counters() const { return counters_.get_snapshot(); }
  // Why the latest sample frame was stored uncorrected; empty if it was not, and after a reload.
  std::string get_mismatch_message() const;
  WriterStatus get_writer_status() const { return output_.get_writer_status(); }
  const DeviceInfo& get_device() const { return pipeline_options_.device; }

 private:
  using Instant = std::chrono::steady_clock::time_point;

  // The state of the file that receives the current series.
  struct FileState {
    std::optional<bool> is_corrected;  // unset before the first sample frame
    std::map<CalibrationRole, SharedCalibrationImage> latest_images;
  };

  void start_series(SeriesStart start);
  void begin_file();
  void add_frame(Frame frame, const std::optional<PresetRegistration>& preset);
  void add_sample(Frame frame, const std::optional<PresetRegistration>& preset);
  void submit_sample(Frame frame, FrameCalibration calibration, const std::optional<PresetRegistration>& preset);
  void add_uncorrected_sample(Frame frame);
  void select_file(bool is_corrected);
  void set_mismatch_message(std::string message);
  void open_session(const FrameFormat& format);
  void finish_session();
  void push_calibration_image(const SharedCalibrationImage& image);
  void restore_calibration();
  void back_up_calibration();
  void end_series(const SeriesEnd& end = {});
  void apply_pending_settings(bool is_between_series);

  std::shared_ptr<const Settings> settings_;
  ProcessorObservers observers_;
  SharedFrameCounters counters_;
  ThrottledLog refusal_log_;
  std::atomic<Instant> reference_request_time_ = Instant::max();

  mutable std::mutex mismatch_mutex_;
  std::string mismatch_message_;

  std::mutex reload_mutex_;
  std::shared_ptr<const Settings> pending_settings_;
  bool is_reload_immediate_ = false;

  PipelineOptions pipeline_options_;
  Calibrator calibrator_;
  CalibrationBackup backup_;  // used by the output thread once construction is complete
  Pipeline pipeline_;
  OutputStage output_;

  std::int64_t series_number_ = 0;
  std::optional<SeriesInfo> series_info_;  // set during a series
  FileState file_state_;
  std::shared_ptr<SeriesSession> session_;  // opened at the first sample frame, which gives the format
};

}  // namespace driftd
