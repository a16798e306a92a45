#include "daemon/processing/output_stage.hpp"

#include <utility>

namespace driftd {
namespace {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

WriterOptions make_writer_options(const Settings& settings, const ProcessorObservers& observers,
                                  SharedFrameCounters& counters) {
  return {.thread_count = settings.writer_thread_count,
          .has_live_readers = settings.mode != SettingsMode::offline,
          .on_written = std::bind_front(&SharedFrameCounters::add_written, &counters),
          .on_finished =
              [&](const std::filesystem::path& file, std::int64_t frame_count) {
                counters.add(&FrameCounters::series);
                if (observers.on_finished) observers.on_finished(file, frame_count);
              },
          .on_failure = observers.on_failure};
}

}  // namespace

OutputStage::OutputStage(Pipeline& pipeline, const Settings& settings, const ProcessorObservers& observers,
                         SharedFrameCounters& counters, CalibrationBackup& backup)
    : pipeline_(pipeline),
      observers_(observers),
      counters_(counters),
      backup_(backup),
      writer_(make_writer_options(settings, observers, counters)),
      thread_([this] { run_loop(); }) {}

OutputStage::~OutputStage() { messages_.close(); }

void OutputStage::push(OutputMessage message) {
  constexpr std::size_t max_pending_uncorrected_count = 16;
  std::unique_lock lock(mutex_);
  // The pipeline's buffer pool bounds the memory of submitted frames only.
  if (std::holds_alternative<UncorrectedFrame>(message) && pending_count_ >= max_pending_uncorrected_count)
    progress_.wait(lock, [&] { return failure_ || pending_count_ == 0; });
  ++pending_count_;
  lock.unlock();
  if (messages_.push(std::move(message))) return;
  lock.lock();
  std::rethrow_exception(failure_);
}

void OutputStage::drain() {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [&] { return failure_ || pending_count_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
  lock.unlock();
  writer_.drain();
}

void OutputStage::close_writer() {
  const std::lock_guard lock(writer_mutex_);
  is_writer_closed_ = true;
  writer_.end_series();
  try {
    writer_.drain();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the writer has logged it
  }
}

void OutputStage::run_loop() {
  try {
    while (std::optional<OutputMessage> message = messages_.pop()) {
      write_message(std::move(*message));
      const std::lock_guard lock(mutex_);
      if (--pending_count_ == 0) progress_.notify_all();
    }
  } catch (...) {
    {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
      progress_.notify_all();
    }
    messages_.close();
    pipeline_.cancel(std::current_exception());
    if (observers_.on_failure) observers_.on_failure();
  }
}

template <class Call>
void OutputStage::call_writer(const Call& call) {
  const std::lock_guard lock(writer_mutex_);
  if (is_writer_closed_) return;
  counters_.add(&FrameCounters::writer_calls_started);
  call();
  counters_.add(&FrameCounters::writer_calls_finished);
}

void OutputStage::write_message(OutputMessage message) {
  std::visit(Overloaded{
                 [&](SeriesInfo& info) { call_writer([&] { writer_.begin_series(std::move(info)); }); },
                 [&](SubmittedFrame& frame) { write_frame(std::move(frame)); },
                 [&](UncorrectedFrame& uncorrected) { write_uncorrected_frame(std::move(uncorrected.frame)); },
                 [&](BackupUpdate& update) { call_writer([&] { backup_.save_images(update.key, update.images); }); },
                 [&](SharedCalibrationImage& run) { call_writer([&] { writer_.add_calibration_run(run); }); },
                 [&](AbsentFrames& absent) { call_writer([&] { writer_.add_absent_frames(absent); }); },
                 [&](SettingsUpdate& update) { call_writer([&] { writer_.add_settings(std::move(update.yaml)); }); },
                 [&](SeriesEnd& end) { call_writer([&] { writer_.end_series(end.missing_count); }); },
             },
             message);
}

void OutputStage::write_frame(SubmittedFrame submitted) {
  FrameResult result = submitted.session->receive_result().value();
  counters_.add(&FrameCounters::completed);
  if (result.new_reference) warn_of_unreliable_reference(*result.new_reference, result.id.number);
  if (observers_.publisher) observers_.publisher->try_publish_frame(submitted.label, result);
  if (observers_.live_view) observers_.live_view->add_frame(submitted.label, submitted.raw_thumbnail, result);
  if (submitted.calibration.status != CalibrationStatus::suitable) counters_.add(&FrameCounters::miscalibrated);
  call_writer([&] { writer_.add_frame(std::move(submitted.frame), submitted.calibration, std::move(result)); });
}

void OutputStage::write_uncorrected_frame(Frame frame) {
  counters_.add(&FrameCounters::completed);
  counters_.add(&FrameCounters::miscalibrated);
  call_writer([&] { writer_.add_uncorrected_frame(std::move(frame)); });
}

void OutputStage::warn_of_unreliable_reference(const ReferenceImage& reference, std::int64_t frame_number) {
  if (reference.link == ReferenceImage::Link::assumed) {
    reference_log_.log_warning(
        "the reference from frame {} on could not be aligned with the one before, so the drift between them is unknown",
        frame_number);
  }
  if (reference.is_blank) {
    reference_log_.log_warning(
        "the reference from frame {} on shows nothing but noise; check registration.reference and registration.region",
        frame_number);
  }
}

}  // namespace driftd
