#pragma once

#include <span>
#include <vector>

#include "pipeline/estimation/refiner.hpp"
#include "pipeline/opencl/fft.hpp"

namespace driftd {

// The result of testing a candidate against the two-layer model. Lengths are in frame pixels.
struct LayerSeparation {
  AffineTransform tested_transform;
  AffineTransform shift;  // of the sample
  double uncertainty = 0;
  double min_tested_error = 0;  // lower bound on the error of `tested_transform`
  bool is_consistent = false;   // the model fits the images to within their noise
  bool is_plausible = false;    // consistent, and the phases determine the sign of the shift
  bool is_conclusive = false;   // plausible by a wide margin, and the one-layer model is rejected
};

// Models a frame and its reference as two layers, a moving sample and a fixed pattern, and estimates the shift of the
// sample from their power and cross spectra.
class LayerSeparator {
 public:
  // `fft` must be planned for FFT_SIDE and at least `max_plane_count` planes.
  static constexpr int max_plane_count = 16;

  LayerSeparator(DeviceContext& device, Fft& fft, const PyramidGeometry& geometry, int capacity);

  // `region` is the part of the reference that is registered.
  void set_region(const Region& region);
  // Whether most of the region fits in the FFT input, and has enough samples for the two-layer model to be rejected.
  bool has_sufficient_coverage() const;
  // Returns one element per candidate. `candidates` has at most `capacity` elements.
  std::vector<LayerSeparation> separate_layers(const Pyramid& reference, const Pyramid& frames,
                                               std::span<const Candidate* const> candidates);
  // Frame pixels per pixel of the correlation level, on which the layers are separated.
  double get_pixel_size() const { return geometry_.decimation << geometry_.correlation_level; }

 private:
  DeviceContext& device_;
  Fft& fft_;
  const PyramidGeometry& geometry_;
  records::Box box_{};
  Buffer<records::LayerQuery> queries_;
  Buffer<cl_float2> planes_;
  Buffer<records::SpectrumCell> cells_;
  Buffer<records::LayerFit> results_;
};

}  // namespace driftd
