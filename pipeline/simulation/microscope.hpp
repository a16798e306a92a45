// A simulated transmission microscope, for demonstrations, benchmarks and tests.
#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/core/affine_transform.hpp"
#include "pipeline/core/image.hpp"

namespace driftd {

// An absorbance map with values from 0 to 1. It is periodic, so the sample never drifts out of the field of view.
struct Specimen {
  Image absorbance;

  // Overlapping grains of many sizes; `density` 1 covers the field.
  static Specimen make_grains(Shape field_shape, std::uint64_t seed, double density = 1);
  // Evaluates a cubic B-spline at `point`.
  float sample_at(Point point) const;
  // The absorbance in the field of view after the specimen has moved by `drift`.
  Image render_view(Shape field_shape, const AffineTransform& drift) const;
};

// A uint16 camera with non-uniform illumination, a dark offset and shot noise.
class Microscope {
 public:
  // `dose` is the open-beam count of a pixel at the centre of the field.
  Microscope(Shape shape, std::uint64_t seed, double dose = 4000);

  // `exposure_index` seeds the noise.
  RawFrame acquire_frame(const Image& absorbance, std::uint64_t exposure_index) const;
  RawFrame acquire_dark_frame(std::uint64_t exposure_index) const;
  RawFrame acquire_flat_frame(std::uint64_t exposure_index) const;

  // The exact calibration images, without shot or read noise.
  const Image& get_dark() const { return dark_; }
  const Image& get_flat() const { return flat_; }

 private:
  std::uint64_t seed_;
  Image dark_;
  Image flat_;
};

// A random walk of translations from the identity, with a standard deviation of `step_sigma` pixels per frame and axis.
std::vector<AffineTransform> make_random_drift(int frame_count, double step_sigma, std::uint64_t seed);

}  // namespace driftd
