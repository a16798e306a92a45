#include "daemon/monitor/live_view.hpp"

namespace driftd {

SharedThumbnail LiveView::make_thumbnail_if_due(const FrameLabel& label, const RawFrame& frame) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_thumbnail_time_ && label.series_number == thumbnail_series_number_) return nullptr;
  thumbnail_series_number_ = label.series_number;
  next_thumbnail_time_ = now + std::chrono::milliseconds(500);
  return make_thumbnail(frame);
}

void LiveView::add_frame(const FrameLabel& label, SharedThumbnail raw, const FrameResult& result) {
  SharedThumbnail corrected = raw ? make_thumbnail(result.frame.shape, result.frame.pixels) : nullptr;
  const Image* new_reference = result.new_reference ? &result.new_reference->image : nullptr;
  SharedThumbnail reference = new_reference ? make_thumbnail(new_reference->shape, new_reference->pixels) : nullptr;

  const std::lock_guard lock(mutex_);
  if (label.series_number != view_.latest.series_number) view_ = {};
  view_.latest = label;
  view_.registration = result.registration;
  view_.drift.add_frame(label.frame_number, result.registration);
  if (reference) view_.reference = std::move(reference);
  if (!raw) return;
  view_.thumbnail_frame_number = label.frame_number;
  view_.raw = std::move(raw);
  view_.corrected = std::move(corrected);
}

SeriesView LiveView::get_snapshot() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

}  // namespace driftd
