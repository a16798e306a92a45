#pragma once

#include <span>
#include <vector>

#include "pipeline/estimation/pyramid.hpp"

namespace driftd {

// Refines initial guesses by intensity-based, coarse-to-fine registration.
class Refiner {
 public:
  Refiner(DeviceContext& device, const PyramidGeometry& geometry, int capacity);

  void set_reference(const Pyramid& pyramid, int image_index = 0);
  // Models with more parameters than `model` are selected only if the data support them.
  void set_min_model(MotionModel model) { min_model_ = model; }
  MotionModel get_min_model() const { return min_model_; }
  std::vector<Candidate> refine_guesses(const Pyramid& frames, std::span<const InitialGuess> guesses);
  // Compares each frame with the reference on `level`, tile by tile. `frame_indices` has at most `capacity` elements.
  std::vector<TileList> compare_at_zero_shift(const Pyramid& frames, std::span<const int> frame_indices, int level);

 private:
  void compare_tiles(const Pyramid& frames, int fit_count);
  void refine_chunk(const Pyramid& frames, std::span<const InitialGuess> guesses, std::vector<Candidate>& candidates);

  DeviceContext& device_;
  const PyramidGeometry& geometry_;
  std::size_t capacity_;
  MotionModel min_model_ = MotionModel::translation;
  records::FitLayout layout_;
  Buffer<float> reference_;
  Buffer<records::Fit> fits_;
  Buffer<records::Tile> tiles_;
  Buffer<float> correlations_;
};

}  // namespace driftd
