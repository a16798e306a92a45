#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <variant>

#include "daemon/calibration/calibration_backup.hpp"
#include "daemon/processing/frame_counters.hpp"
#include "daemon/processing/observers.hpp"
#include "daemon/processing/settings.hpp"
#include "daemon/system/log.hpp"
#include "daemon/writer/series_writer.hpp"
#include "pipeline/concurrency/bounded_queue.hpp"
#include "pipeline/execution/pipeline.hpp"

namespace driftd {

// The metadata of a frame whose pixels are in the pipeline. Its result is the next one of `session`.
struct SubmittedFrame {
  std::shared_ptr<SeriesSession> session;
  Frame frame;  // with pixels only under output.keep_raw
  FrameCalibration calibration;
  FrameLabel label;
  SharedThumbnail raw_thumbnail;
};

struct SettingsUpdate {
  std::string yaml;
};

struct UncorrectedFrame {
  Frame frame;
};

// The stream's darks and flats, to be saved before any later frame is written.
struct BackupUpdate {
  BackupKey key;
  std::vector<SharedCalibrationImage> images;
};

using OutputMessage = std::variant<SeriesInfo, SubmittedFrame, UncorrectedFrame, SharedCalibrationImage, BackupUpdate,
                                   AbsentFrames, SettingsUpdate, SeriesEnd>;

// Joins each frame's metadata with its result, and passes everything to the writer in series order, on its own thread.
// A failure of the device or the writer cancels the pipeline.
class OutputStage {
 public:
  OutputStage(Pipeline& pipeline, const Settings& settings, const ProcessorObservers& observers,
              SharedFrameCounters& counters, CalibrationBackup& backup);
  ~OutputStage();
  OutputStage(const OutputStage&) = delete;
  OutputStage& operator=(const OutputStage&) = delete;

  // These two throw the cause of a failure. `drain` blocks until every ended series is finished.
  void push(OutputMessage message);
  void drain();

  // Finishes the open series with the frames that the writer has, and ignores all later messages.
  void close_writer();

  void cancel_retries() { writer_.cancel_retries(); }
  WriterStatus get_writer_status() const { return writer_.get_status(); }

 private:
  void run_loop();
  void write_message(OutputMessage message);
  void write_frame(SubmittedFrame submitted);
  void write_uncorrected_frame(Frame frame);
  void warn_of_unreliable_reference(const ReferenceImage& reference, std::int64_t frame_number);
  template <class Call>
  void call_writer(const Call& call);

  Pipeline& pipeline_;
  const ProcessorObservers& observers_;
  SharedFrameCounters& counters_;
  CalibrationBackup& backup_;
  ThrottledLog reference_log_;

  std::mutex writer_mutex_;  // close_writer may be called while a message is being written
  bool is_writer_closed_ = false;
  SeriesWriter writer_;

  std::mutex mutex_;
  std::condition_variable progress_;
  std::size_t pending_count_ = 0;
  std::exception_ptr failure_;
  BoundedQueue<OutputMessage> messages_{4096};
  std::jthread thread_;
};

}  // namespace driftd
