// Writes each series to a crash-consistent NeXus file that readers can open at any time.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "daemon/calibration/calibration_set.hpp"
#include "daemon/events/events.hpp"
#include "daemon/writer/output_settings.hpp"
#include "pipeline/core/frame_result.hpp"

namespace driftd {

struct SeriesInfo {
  SeriesStart start;
  ProcessingOptions options;
  OutputSettings output;
  std::string settings_yaml;  // the active settings
  std::string device_name;
};

// The numeric values are stored in files: append new enumerators only.
enum class AbsenceReason : std::uint8_t { missing, dropped, refused, skipped, late, lost };
constexpr auto get_enum_names(AbsenceReason /*unused*/) {
  return make_name_list("missing", "dropped", "refused", "skipped", "late", "lost");
}

// A range of frame numbers with no row. The writer detects `missing` and `late` frames itself.
struct AbsentFrames {
  std::int64_t first_number = 0;
  std::int64_t count = 1;
  AbsenceReason reason = AbsenceReason::missing;
};

// The callbacks are optional, run on the writer's threads and must not call the writer.
struct WriterOptions {
  int thread_count = 0;  // for pixel writes; 0 derives it from the core count
  // Without live readers, masters are published seldom, so a short series reaches the disk only once, when it is
  // finished.
  bool has_live_readers = true;
  std::chrono::milliseconds rest_delay{4000};  // from the last frame until the series is at rest
  // `frame_count` more frames are visible to readers and would survive a power failure.
  std::function<void(std::int64_t frame_count, std::int64_t unaligned_count)> on_written;
  // `file` is complete and synced to disk.
  std::function<void(const std::filesystem::path& file, std::int64_t frame_count)> on_finished;
  // A write has failed permanently.
  std::function<void()> on_failure;
};

struct WriterStatus {
  std::filesystem::path file;       // master of the latest series; empty before the first
  std::uint64_t bytes_written = 0;  // image data, since construction
  std::string error_message;        // the error that currently blocks writing; empty if none
};

// Creates `directory` if needed. Throws std::system_error unless it is writable.
void require_writable_directory(const std::filesystem::path& directory);

// get_status() and cancel_retries() are thread-safe; call the other methods from one thread at a time, in series order.
// On an I/O error the writer logs it and retries, and those methods block (backpressure).
// After a permanent failure it stores no more images, and lists the frames that it is given as `lost`.
class SeriesWriter {
 public:
  explicit SeriesWriter(WriterOptions options);
  // Ends the open series and finishes its file, without retrying failed writes.
  ~SeriesWriter();
  SeriesWriter(const SeriesWriter&) = delete;
  SeriesWriter& operator=(const SeriesWriter&) = delete;

  // Ends the previous series. A series with no frame, calibration run or dropped frame creates no file.
  void begin_series(SeriesInfo info);

  // Only the shape and type of `frame.raw` are used unless `output.keep_raw` is set. The buffer lease in `result` is
  // released as soon as its pixels are written.
  void add_frame(Frame frame, const FrameCalibration& calibration, FrameResult result);
  // Stores a frame that cannot be corrected in /entry/raw/data alone. Do not mix with add_frame in one series.
  void add_uncorrected_frame(Frame frame);
  void add_calibration_run(const SharedCalibrationImage& run);
  void add_absent_frames(AbsentFrames absent);
  // `settings_yaml` applies from the next frame.
  void add_settings(std::string settings_yaml);

  // Non-blocking: the file is finished in the background. `missing_count` is the count reported by SeriesEnd.
  void end_series(std::int64_t missing_count = 0);

  // Blocks until every ended series is finished. Throws if a write has failed permanently.
  void drain();

  // From now on an I/O error is a permanent failure.
  void cancel_retries();

  WriterStatus get_status() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace driftd
