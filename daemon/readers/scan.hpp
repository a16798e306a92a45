// Format-independent access to saved images.
#pragma once

#include <functional>
#include <vector>

#include "daemon/events/events.hpp"
#include "daemon/readers/dataset_url.hpp"

namespace driftd {

// The metadata of a frame that is available without reading its pixels.
struct ScanEntry {
  std::size_t index = 0;    // for Scan::read
  std::int64_t number = 0;  // the frame number in its dataset or file list
  FrameKind kind = FrameKind::sample;
  std::optional<double> energy_ev;
};

// The darks, flats or flat darks in a driftd series file.
struct RecordedImages {
  std::vector<std::int64_t> rows;          // by ScanEntry::index of a sample: the image that it had, or -1
  std::function<Frame(std::size_t)> read;  // by row
};

// Copies share the open file. Several threads may read at once.
struct Scan {
  std::vector<ScanEntry> entries;          // in acquisition order
  std::function<Frame(std::size_t)> read;  // returns pixels and acquisition metadata
  bool is_labelled = false;                // the file identifies darks, flats and samples
  bool has_stack_per_kind = false;         // if true, a slice applies to each stack separately
  // True for the raw frames of a driftd series file: each dark and flat precedes the first frame that used it.
  bool is_reprocessing = false;
  std::map<std::string, RecordedImages> recorded_images;  // by group name in /entry/calibration
  bool predates_automatic_scaling = false;  // the series file was written by a version without `scale_by: auto`
  std::optional<DatasetUrl> mask;

  // Calls `read`, and sets the frame's number and kind from `entry`.
  Frame read_entry(const ScanEntry& entry) const;
  // Calls `callback` in order on the calling thread, while other threads prefetch and decompress the next frames.
  void for_each_frame(std::span<const ScanEntry> selected, const std::function<void(Frame)>& callback) const;
  std::vector<ScanEntry> get_entries_of_kind(FrameKind kind) const;
};

// Longer stacks are rejected.
inline constexpr std::size_t max_scan_frame_count = 20'000'000;

// Opens a file in any supported format, a glob or a directory. Errors name the file and list its contents.
Scan open_scan(const DatasetUrl& url);

Scan open_files(const std::vector<std::filesystem::path>& files, const std::string& dataset);

// A scan of `frame_count` sample frames, numbered from 0.
Scan make_sample_scan(std::size_t frame_count, std::function<Frame(std::size_t)> read);
// Preserves frame numbers and kinds.
Scan concatenate_scans(std::vector<Scan> scans);

}  // namespace driftd
