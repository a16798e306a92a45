// The monitor page's data for the current series. The cost per frame is independent of the number of clients.
#pragma once

#include <chrono>
#include <mutex>

#include "daemon/monitor/drift_history.hpp"
#include "daemon/monitor/frame_label.hpp"
#include "daemon/monitor/thumbnail.hpp"
#include "pipeline/core/frame_result.hpp"

namespace driftd {

struct SeriesView {
  FrameLabel latest;  // its `series_number` is 0 before the first frame
  RegistrationResult registration;
  DriftHistory drift;
  std::int64_t thumbnail_frame_number = 0;  // the number of the frame in `raw` and `corrected`
  SharedThumbnail raw;
  SharedThumbnail corrected;
  SharedThumbnail reference;
};

class LiveView {
 public:
  // Returns a thumbnail for the first frame of a series and then every 500 ms, else null. Call from one thread.
  SharedThumbnail make_thumbnail_if_due(const FrameLabel& label, const RawFrame& frame);
  // Call for every frame, in order, with `raw` from `make_thumbnail_if_due`.
  void add_frame(const FrameLabel& label, SharedThumbnail raw, const FrameResult& result);

  SeriesView get_snapshot() const;

 private:
  std::chrono::steady_clock::time_point next_thumbnail_time_;
  std::int64_t thumbnail_series_number_ = 0;
  mutable std::mutex mutex_;
  SeriesView view_;
};

}  // namespace driftd
