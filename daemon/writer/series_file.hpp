// The NeXus file of one series: records completed writes in order and publishes them to readers.
#pragma once

#include <array>

#include "daemon/writer/absence_log.hpp"
#include "daemon/writer/columns.hpp"
#include "daemon/writer/provenance.hpp"
#include "daemon/writer/sender_metadata.hpp"
#include "daemon/writer/series_writer.hpp"
#include "daemon/writer/slot_allocator.hpp"
#include "daemon/writer/valid_area.hpp"

namespace driftd {

// The first four values equal those of the calibration role enum.
enum class StackKind { dark, flat, flat_dark, mask, reference, frames, raw };
constexpr auto get_enum_names(StackKind /*unused*/) {
  return make_name_list("dark", "flat", "flat_dark", "mask", "reference", "frames", "raw");
}
inline constexpr std::size_t stack_kind_count = get_enum_names(StackKind{}).size();

std::string get_stack_path(StackKind kind);

// Not thread-safe. A method that fails with an I/O error may be retried.
class SeriesFile {
 public:
  SeriesFile(std::shared_ptr<SeriesDirectory> directory, const SeriesInfo& info);

  void add_image(StackKind kind, const Slot& slot);
  void add_calibration_image(const CalibrationImage& calibration_image);
  void add_reference(const ReferenceImage& reference);
  void add_frame(const FrameRecord& record);
  void add_uncorrected_frame(const FrameRecord& record);
  void add_settings(std::string settings) { provenance_.add_settings(std::move(settings), get_frame_count()); }
  AbsenceLog& get_absence_log() { return absence_log_; }

  std::int64_t get_frame_count() const { return static_cast<std::int64_t>(frame_table_.get_row_count()); }
  std::filesystem::path get_path() const { return directory_->get_master_path(); }

  // These replace the master with one that lists every row added so far; see master_file.hpp. The images that were
  // added must be on the disk. `publish` returns the size of the master.
  std::uint64_t publish();
  void publish_at_rest();
  void finish();

  // Returns tasks, for any thread, that compress the full parts. finish() compresses those that remain.
  std::vector<std::function<void()>> take_compression_tasks();

 private:
  const PartIndex& get_stack(StackKind kind) const { return stacks_.at(static_cast<std::size_t>(kind)); }
  void add_frame_metadata(const FrameRecord& record);
  std::vector<Table*> get_tables();

  // Recreates deleted parts too.
  MasterContents prepare_contents();

  std::shared_ptr<SeriesDirectory> directory_;
  OutputSettings output_;
  ResampleOptions resample_;
  Provenance provenance_;
  std::array<PartIndex, stack_kind_count> stacks_;
  std::vector<Table> image_tables_;  // indexed by StackKind, up to `reference`
  Table drift_table_{"/entry/drift"};
  Table frame_table_{"/entry/frames"};
  Table raw_table_{"/entry/raw"};  // only for uncorrected frames
  SenderMetadata sender_metadata_;
  AbsenceLog absence_log_;
  std::optional<ValidArea> valid_area_;
  std::int64_t announced_count_;  // 0 if unknown
  int next_view_index_ = 0;
};

}  // namespace driftd
