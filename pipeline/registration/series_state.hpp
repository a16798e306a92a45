#pragma once

#include <memory>

#include "pipeline/selection/motion_tracker.hpp"
#include "pipeline/selection/renewal.hpp"
#include "pipeline/selection/takeover.hpp"

namespace driftd {

// What the host carries from one frame of a series to the next.  The running mean and the pattern check keep their own
// state, mostly on the device, and are reset with the reference.
struct SeriesState {
  MotionTracker tracker;
  Renewal renewal;
  Takeover takeover;
  std::shared_ptr<const ReferenceImage> reference;
  bool is_reference_reported = true;  // in the FrameResult::new_reference of some frame
  bool is_reference_requested = true;
};

}  // namespace driftd
