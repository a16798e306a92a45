// The imaging conditions of the accuracy benchmark, and the seeded series that they generate.
#pragma once

#include <random>
#include <string>

#include "pipeline/simulation/synthetic_series.hpp"

namespace driftd {

using SceneGenerator = std::function<Specimen(Shape frame_shape, std::uint64_t seed)>;
using MotionGenerator = std::function<std::vector<AffineTransform>(const SyntheticSeries& series, int frame_count)>;

// What a condition may use to generate one frame.
struct FrameContext {
  const Specimen& specimen;
  Shape shape;
  AffineTransform truth;
  int index;
  double progress;             // 0 in the first frame, 1 in the last
  std::mt19937_64& generator;  // seeded for each series

  Image render_view() const { return specimen.render_view(shape, truth); }
};

// Dense grains, sparse spots, a smooth low-contrast sample, and a lattice with defects.
std::vector<SceneGenerator> list_standard_scenes();
// SyntheticSeries::generate_motion with these arguments.
MotionGenerator make_random_motion(double step, double max_degrees = 0, double max_scale_change = 0,
                                   double max_shear = 0);

struct AccuracyCondition {
  std::string name;
  std::string description;
  Shape frame_shape{256, 256};
  int frame_count = 12;
  std::vector<SceneGenerator> scenes = list_standard_scenes();
  double dose = 4000;
  bool has_flat = true;
  MotionModel model = MotionModel::automatic;
  MotionGenerator generate_motion = make_random_motion(1.5);
  std::function<Image(const FrameContext&)> render_absorbance = &FrameContext::render_view;
  std::function<Image(Shape)> make_fixed_absorbance;  // added unshifted to every frame, but not to the flat
  std::function<void(Image& counts, const FrameContext&)> add_detector_artefacts;
  std::vector<int> blank_indices;  // frames without the sample: even indices with the beam on, odd ones with it off
};

std::vector<AccuracyCondition> list_accuracy_conditions();
// Returns one series per scene. The frames depend only on `condition`.
std::vector<SyntheticSeries> generate_condition_series(const AccuracyCondition& condition);

}  // namespace driftd
