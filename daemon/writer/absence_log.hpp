#pragma once

#include <map>
#include <optional>

#include "daemon/writer/series_writer.hpp"
#include "daemon/writer/table.hpp"

namespace driftd {

// Tabulates the frame numbers of a series that have no row, by detecting gaps in the recorded numbers.
class AbsenceLog {
 public:
  AbsenceLog();

  void record_sample(std::int64_t number);
  // Marks `first` to `last`, inclusive, as used by darks or flats, so that they do not count as missing.
  void record_non_samples(std::int64_t first, std::int64_t last);
  void add_absent_frames(const AbsentFrames& absent);
  // Consecutive ranges share a row, because the disk may be full. No sample may be recorded afterwards.
  void add_lost_frames(std::int64_t first, std::int64_t last);
  // For a series of announced length, numbered from 0. The part of `total_missing_count` that exceeds the detected gaps
  // is attributed to numbers before the first received frame, then to numbers after the last.
  void add_unsent_frames(std::int64_t total_missing_count);

  void finish();

  // The numbers after the last recorded one, in a series of `announced_count` frames that is numbered from 0 or 1.
  AbsentFrames get_pending_frames(std::int64_t announced_count) const;
  // Appends `contents.pending_frames` to the table of absent frames in `contents`.
  static void list_pending_frames(MasterContents& contents);

  Table& get_table() { return table_; }

 private:
  void advance_to(std::int64_t number);
  void flush_lost_range();
  void remove_missing_number(std::int64_t number);
  void set_row(const AbsentFrames& absent);
  void add_row(const AbsentFrames& absent);

  Table table_{"/entry/absent"};
  std::optional<std::int64_t> min_number_;
  std::optional<std::int64_t> max_number_;
  std::vector<std::pair<std::int64_t, std::int64_t>> non_sample_ranges_;  // since the last sample
  std::optional<std::pair<std::int64_t, std::int64_t>> lost_range_;
  std::map<std::int64_t, std::int64_t> missing_ranges_;  // first to last number, without those that arrived late
  std::uint64_t missing_count_ = 0;
};

}  // namespace driftd
