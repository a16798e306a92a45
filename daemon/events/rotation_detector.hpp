#pragma once

#include <cmath>
#include <optional>

#include "daemon/events/events.hpp"

namespace driftd {

// Detects sample rotation from the angles of one series, and sets `is_rotating` on every sample frame from then on.
class RotationDetector {
 public:
  bool has_seen_angle() const { return first_angle_deg_.has_value(); }
  bool is_rotating() const { return is_rotating_; }
  void force_rotating() { is_rotating_ = true; }

  // A caller that can read ahead passes the next angles here before it marks the first frame.
  void observe_angle(std::optional<double> angle_deg) {
    constexpr double encoder_jitter_deg = 0.02;
    if (!angle_deg) return;
    if (!first_angle_deg_) first_angle_deg_ = angle_deg;
    if (std::abs(std::remainder(*angle_deg - *first_angle_deg_, 360)) > encoder_jitter_deg) is_rotating_ = true;
  }

  void mark_frame(Frame& frame) {
    if (frame.kind != FrameKind::sample) return;
    observe_angle(frame.acquisition.angle_deg);
    frame.is_rotating = is_rotating_;
  }

 private:
  std::optional<double> first_angle_deg_;
  bool is_rotating_ = false;
};

}  // namespace driftd
