#include "pipeline/selection/takeover.hpp"

#include <cmath>
#include <utility>

namespace driftd {
namespace {

constexpr double least_gain = 2.5;  // in contrast
constexpr int longest_glitch = 16;  // frames
constexpr int recent_frames = 8;

}  // namespace

void Takeover::begin(double contrast) {
  spare_reference_.reset();
  present_ = {.contrast = contrast};
}

void Takeover::begin_in_place_of(SharedReference former, double contrast) {
  if (!spare_reference_ || present_.frames > spare_.frames || spare_.contrast > present_.contrast) {
    spare_reference_ = std::move(former);
    spare_ = present_;
  }
  streak_ = 0;
  present_ = {.contrast = contrast};
}

void Takeover::note_aligned(double drift, double uncertainty, double contrast) {
  has_aligned_ = true;
  ++present_.frames;
  ++streak_;
  present_.contrast += (contrast - present_.contrast) / recent_frames;
  const bool has_lasted = present_.frames >= spare_.frames || streak_ > longest_glitch;
  // Nothing on the detector moves or outlasts a flat.
  is_settled_ |= present_.has_new_flat || drift > 1 + 3 * uncertainty;
  if (is_settled_ || (has_lasted && spare_.contrast < present_.contrast)) spare_reference_.reset();
}

bool Takeover::is_due(double contrast) const {
  const bool was_glitch = spare_reference_ && present_.was_set_aside && present_.frames == 0;
  return !is_settled_ && contrast > least_gain * (was_glitch ? spare_ : present_).contrast;
}

Takeover::SharedReference Takeover::trade(SharedReference present, double contrast) {
  const auto gap_to = [&](const Run& run) { return std::abs(std::log(contrast / run.contrast)); };
  if (!spare_reference_ || !(gap_to(spare_) < gap_to(present_))) return nullptr;
  present_.was_set_aside = true;
  std::swap(present_, spare_);
  streak_ = 0;
  return std::exchange(spare_reference_, std::move(present));
}

}  // namespace driftd
