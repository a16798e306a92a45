#pragma once

#include <span>
#include <vector>

#include "pipeline/estimation/pyramid.hpp"
#include "pipeline/opencl/fft.hpp"

namespace driftd {

// Searches all shifts, and a few rotations, by masked normalised cross-correlation.
class Correlator {
 public:
  // The reference is tested unrotated, and rotated by 2, 4 and 6 degrees in each direction.
  static constexpr int max_rotation_count = 7;
  static constexpr int max_plane_count = 2 * 4 * max_rotation_count;

  struct Query {
    int frame_index = 0;
    AffineTransform expected;  // only its rotation, scale and shear are used
  };
  struct Peak {
    AffineTransform transform;
    double correlation = 0;
  };

  // `fft` must be planned for FFT_SIDE and `max_plane_count` planes.
  Correlator(DeviceContext& device, Fft& fft, const PyramidGeometry& geometry);

  // `reference` must stay alive and unmodified until the next call.
  void set_reference(const Pyramid& reference);
  // Returns the highest peaks for each query, best first. `rotation_count` is 1 or `max_rotation_count`.
  std::vector<std::vector<Peak>> find_correlation_peaks(const Pyramid& frames, std::span<const Query> queries,
                                                        int rotation_count);

 private:
  // Maps FFT input coordinates to pixels of the correlation level, compensating the linear part of `linear`.
  AffineTransform make_input_transform(const AffineTransform& linear) const;
  AffineTransform make_rotated_input_transform(int rotation_index) const;
  void compute_spectra(const Pyramid& pyramid, std::vector<records::CorrelationInput> inputs,
                       const Buffer<cl_float2>& planes);
  std::vector<records::Peak> find_peaks(int frame_count, int rotation_count);

  DeviceContext& device_;
  Fft& fft_;
  const PyramidGeometry& geometry_;
  const Pyramid* reference_ = nullptr;
  int cached_rotation_count_ = 0;
  Buffer<records::CorrelationInput> inputs_;
  Buffer<cl_float2> reference_spectra_;
  Buffer<cl_float2> frame_spectra_;
  Buffer<cl_float2> surfaces_;
  Buffer<records::Peak> cell_peaks_;
  Buffer<records::Peak> peaks_;
};

}  // namespace driftd
