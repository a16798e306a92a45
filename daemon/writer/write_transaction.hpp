#pragma once

#include <functional>

#include "daemon/writer/series_file.hpp"

namespace driftd {

// Inclusive.
using NumberRanges = std::vector<std::pair<std::int64_t, std::int64_t>>;

struct ImageWrite {
  StackKind kind = StackKind::frames;
  Slot slot;
  // Owns the pixels, and may be retried after a failure.
  std::function<void(const Slot&)> write_pixels;
};

// An atomic append to a series. It becomes visible after its images are written and after all earlier transactions.
struct WriteTransaction {
  std::shared_ptr<SeriesFile> file;
  std::vector<ImageWrite> writes;
  std::vector<std::function<void(SeriesFile&)>> metadata_updates;
  NumberRanges frame_numbers;  // of its images; listed as lost if it fails
  bool is_frame = false;
  bool is_unaligned = false;
  bool ends_series = false;
  bool has_failed = false;
};

}  // namespace driftd
