#pragma once

#include <optional>
#include <span>

#include "pipeline/estimation/layer_separator.hpp"
#include "pipeline/registration/witness.hpp"
#include "pipeline/selection/judge.hpp"

namespace driftd {

// Questions a winning fit, which a pattern on the detector may have held at rest or drawn towards it.
class PatternCheck {
 public:
  // What has been measured of one frame, kept so that nothing is measured twice.
  struct Evidence {
    std::optional<double> least_shift;  // that its difference from the reference shows
    std::optional<Witness::Testimony> testimony;
    std::optional<LayerSeparation> layers;
    Candidate unmixed;  // the fit, put where the layers say
  };
  struct Case {
    Judge judge;
    Ruling ruling;
    Evidence& evidence;
  };
  struct Images {
    const Pyramid& reference;
    const Pyramid& frames;
    Refiner& refiner;
  };

  PatternCheck(DeviceContext& device, Fft& fft, const PyramidGeometry& grid, int capacity, Images images)
      : grid_(grid),
        images_(images),
        witness_(device, grid, capacity, images.reference, images.frames, images.refiner),
        unmixer_(device, fft, grid, capacity) {}

  // A new flat may have removed the pattern.
  void change_flat(bool has_flat) {
    has_flat_ = has_flat;
    forget_pattern();
  }
  bool has_flat() const { return has_flat_; }
  void change_reference(const Region& region) {
    unmixer_.set_region(region);
    forget_pattern();
  }

  // Measures what `review` will need for these, all at once.
  void gather(std::span<const Case> cases);
  // For the frames in their order. The ruling, or a better one, which may point into the evidence.
  Ruling review(const Case& fit);

 private:
  void forget_pattern();
  bool may_be_pinned(const Case& fit) const;
  bool layers_reach(const Candidate& candidate) const;
  bool may_be_drawn(const Case& fit) const;
  // Soon after a pattern has held a fit, weaker signs of it count.
  bool is_watched(const Case& fit) const;
  void read_differences(std::span<const Case> cases);
  void ask_witness(std::span<const Case> cases);
  void unmix(std::span<const Case> cases);
  void hear_witness(const Case& fit);
  bool is_pinned(const Case& fit) const;
  bool is_off(const Candidate& candidate, const LayerSeparation& layers, double tolerance) const;
  bool disputes(const LayerSeparation& layers, const Case& fit) const;
  Ruling ruled_by(const LayerSeparation& layers, const Case& fit) const;
  double uncertainty_in_place_of(const Candidate& candidate, const LayerSeparation& layers) const;
  double length_of(const AffineTransform& transform) const {
    return compute_distance_at(grid_.get_region_centre(), transform, {});
  }
  // RMS over the region, of what the transform has beyond a shift.
  double bend_of(const AffineTransform& transform) const;

  const PyramidGeometry& grid_;
  Images images_;
  Witness witness_;
  LayerSeparator unmixer_;
  bool has_flat_ = false;
  bool has_unmixed_ = false;  // so the layer that moves is known to be the sample
  int pinned_for_ = 0;        // so many more fits at rest are doubted, on the word of the witness
  int wary_for_ = 0;          // so many more fits are watched
};

}  // namespace driftd
