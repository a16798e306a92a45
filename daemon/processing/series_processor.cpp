#include "daemon/processing/series_processor.hpp"

#include <utility>

#include "daemon/processing/environment.hpp"
#include "pipeline/core/validation.hpp"

namespace driftd {
namespace {

// The directory comes first, because its check is much faster than opening the device.
PipelineOptions prepare_environment(const Settings& settings) {
  validate_output_directory(settings);
  return make_pipeline_options(settings);
}

BackupKey get_backup_key(const Settings& settings) {
  return make_backup_key(settings.output.directory, settings.input.endpoints, settings.correction);
}

}  // namespace

SeriesProcessor::SeriesProcessor(std::shared_ptr<const Settings> settings, ProcessorObservers observers)
    : settings_(std::move(settings)),
      observers_(std::move(observers)),
      pipeline_options_(prepare_environment(*settings_)),
      calibrator_(settings_->correction, settings_->calibration,
                  [this](const SharedCalibrationImage& run) {
                    push_calibration_image(run);
                    back_up_calibration();
                  }),
      pipeline_(pipeline_options_),
      output_(pipeline_, *settings_, observers_, counters_, backup_) {
  preallocate_buffers(pipeline_, *settings_);
  restore_calibration();
}

SeriesProcessor::~SeriesProcessor() {
  cancel_retries();
  finish_after_failure();
}

void SeriesProcessor::push_event(Event event, const std::optional<PresetRegistration>& preset) {
  if (auto* frame = std::get_if<Frame>(&event)) {
    add_frame(std::move(*frame), preset);
  } else if (auto* start = std::get_if<SeriesStart>(&event)) {
    start_series(std::move(*start));
  } else {
    end_series(std::get<SeriesEnd>(event));
  }
}

void SeriesProcessor::finish() {
  end_series();
  output_.drain();
}

void SeriesProcessor::finish_after_failure() {
  try {
    end_series();
    output_.drain();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller has the first cause
  }
  finish_without_device();
}

bool SeriesProcessor::reload_settings(std::shared_ptr<const Settings> settings, bool is_immediate) {
  set_mismatch_message({});
  const std::lock_guard lock(reload_mutex_);
  is_reload_immediate_ = is_immediate && (!pending_settings_ || is_reload_immediate_);
  pending_settings_ = std::move(settings);
  return is_reload_immediate_;
}

std::string SeriesProcessor::get_mismatch_message() const {
  const std::lock_guard lock(mismatch_mutex_);
  return mismatch_message_;
}

void SeriesProcessor::set_mismatch_message(std::string message) {
  const std::lock_guard lock(mismatch_mutex_);
  mismatch_message_ = std::move(message);
}

void SeriesProcessor::start_series(SeriesStart start) {
  end_series();
  apply_pending_settings(true);
  ++series_number_;
  calibrator_.start_series(start);
  series_info_ = {std::move(start), settings_->get_processing_options(), settings_->output, {}, get_device().name};
  begin_file();
  back_up_calibration();  // applies a reload, and retries a failed save
}

void SeriesProcessor::begin_file() {
  file_state_ = {};
  series_info_.value().settings_yaml = settings_->yaml;
  output_.push(*series_info_);
}

// A file holds either corrected or uncorrected frames, so a change between them begins a new one.
void SeriesProcessor::select_file(bool is_corrected) {
  if (file_state_.is_corrected == !is_corrected) {
    series_info_.value().start.frame_count.reset();
    begin_file();
  }
  file_state_.is_corrected = is_corrected;
}

void SeriesProcessor::add_frame(Frame frame, const std::optional<PresetRegistration>& preset) {
  apply_pending_settings(false);
  const std::int64_t number = frame.number.value();
  const bool is_sample = frame.kind == FrameKind::sample;
  const auto record_absence = [&](AbsenceReason reason) {
    output_.push(AbsentFrames{.first_number = number, .reason = reason});
  };
  try {
    if (frame.is_dropped) {
      record_absence(AbsenceReason::dropped);
    } else if (frame.kind == FrameKind::skip) {
      record_absence(AbsenceReason::skipped);
      counters_.add(&FrameCounters::skipped);
    } else if (is_sample) {
      // Counted first, so that a driver that hangs in an allocation or upload is detected too.
      counters_.add(&FrameCounters::submitted);
      add_sample(std::move(frame), preset);
    } else {
      calibrator_.add_frame(frame);
      counters_.add(&FrameCounters::calibration);
    }
  } catch (const std::invalid_argument& error) {
    if (is_sample) counters_.add(&FrameCounters::submitted, -1);
    record_absence(AbsenceReason::refused);
    counters_.add(&FrameCounters::refused);
    refusal_log_.log_warning("frame {} is refused and not stored: {}", number, error.what());
  }
}

void SeriesProcessor::add_sample(Frame frame, const std::optional<PresetRegistration>& preset) {
  FrameCalibration calibration = calibrator_.select_calibration(frame);

  try {
    validate_calibration(*calibration.set->calibration, frame.raw.shape);
    if (!session_) open_session(frame.raw.get_format());
  } catch (const std::invalid_argument& error) {
    if (settings_->mode == SettingsMode::offline) throw;
    set_mismatch_message(std::format("frames are stored uncorrected: {}", error.what()));
    refusal_log_.log_warning("frame {} is stored uncorrected: {}", frame.number.value(), error.what());
    add_uncorrected_sample(std::move(frame));
    return;
  }
  if (file_state_.is_corrected != true) {
    select_file(true);
    set_mismatch_message({});
    for (const SharedCalibrationImage& run : settings_->calibration.rejected_runs) {
      if (run->image->shape == frame.raw.shape) push_calibration_image(run);
    }
  }
  submit_sample(std::move(frame), std::move(calibration), preset);
}

void SeriesProcessor::add_uncorrected_sample(Frame frame) {
  finish_session();
  select_file(false);
  // For reprocessing, the last image of each role before a frame is the one that it would have had.
  for (const SharedCalibrationImage& image : calibrator_.get_selected_images(frame.raw.shape)) {
    if (file_state_.latest_images[image->role] == image) continue;
    CalibrationImage copy = *image;
    copy.number_ranges.clear();  // they may belong to another series
    output_.push(std::make_shared<const CalibrationImage>(std::move(copy)));
    file_state_.latest_images[image->role] = image;
  }
  output_.push(UncorrectedFrame{std::move(frame)});
}

void SeriesProcessor::submit_sample(Frame frame, FrameCalibration calibration,
                                    const std::optional<PresetRegistration>& preset) {
  const FrameLabel label{series_number_, frame.number.value(), frame.receive_time};
  Instant request_time = reference_request_time_;
  const bool requests_reference = frame.monotonic_receive_time >= request_time;
  SharedThumbnail thumbnail =
      observers_.live_view ? observers_.live_view->make_thumbnail_if_due(label, frame.raw) : nullptr;
  FrameInput input{.raw = frame.raw,
                   .id = {label.frame_number, label.receive_time},
                   .gain = calibration.gain,
                   .later_flat_weight = calibration.later_flat_weight,
                   .requests_reference = requests_reference,
                   .is_rotating = frame.is_rotating,
                   .preset = preset};
  if (!settings_->output.keep_raw) frame.raw = {.type = frame.raw.type, .shape = frame.raw.shape};

  session_->set_calibration(*calibration.set->calibration);
  session_->submit_frame(std::move(input));
  output_.push(SubmittedFrame{session_, std::move(frame), std::move(calibration), label, std::move(thumbnail)});
  // A newer request stays pending.
  if (requests_reference) reference_request_time_.compare_exchange_strong(request_time, Instant::max());
}

void SeriesProcessor::open_session(const FrameFormat& format) {
  const auto on_registered = [this, series_number = series_number_](const FrameId& id,
                                                                    const RegistrationResult& registration) {
    if (observers_.publisher) {
      observers_.publisher->publish_registration({series_number, id.number, id.timestamp}, registration);
    }
    if (observers_.on_registered) observers_.on_registered(id.number, registration);
  };
  session_ =
      std::make_shared<SeriesSession>(pipeline_.open_series(series_info_.value().options, format, on_registered));
}

void SeriesProcessor::finish_session() {
  if (const auto session = std::exchange(session_, nullptr)) session->finish_series();
}

void SeriesProcessor::push_calibration_image(const SharedCalibrationImage& image) {
  file_state_.latest_images[image->role] = image;
  output_.push(image);
}

void SeriesProcessor::restore_calibration() {
  if (settings_->mode == SettingsMode::offline) return;
  const BackupKey key = get_backup_key(*settings_);
  const std::vector<SharedCalibrationImage> images = backup_.restore_images(key);
  for (const SharedCalibrationImage& image : images) calibrator_.get_store().add_image(image);
  if (!images.empty())
    log_info("the last stop was not clean; restored {} darks and flats from {}", images.size(), key.directory.string());
}

void SeriesProcessor::back_up_calibration() {
  if (settings_->mode == SettingsMode::offline) return;
  output_.push(BackupUpdate{get_backup_key(*settings_), calibrator_.get_store().get_images()});
}

void SeriesProcessor::end_series(const SeriesEnd& end) {
  if (!std::exchange(series_info_, std::nullopt)) return;
  finish_session();
  calibrator_.end_run();
  output_.push(end);
}

void SeriesProcessor::apply_pending_settings(bool is_between_series) {
  {
    const std::lock_guard lock(reload_mutex_);
    if (!pending_settings_ || !(is_between_series || is_reload_immediate_)) return;
    settings_ = std::exchange(pending_settings_, nullptr);
  }
  calibrator_.reload(settings_->correction, settings_->calibration);
  if (!is_between_series) output_.push(SettingsUpdate{settings_->yaml});
}

}  // namespace driftd
