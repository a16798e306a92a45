// Synthetic series with ground-truth motion.
#pragma once

#include <functional>
#include <vector>

#include "pipeline/core/processing_options.hpp"
#include "pipeline/simulation/scenes.hpp"

namespace driftd {

struct SyntheticFrame {
  RawFrame raw;
  AffineTransform truth;
  std::shared_ptr<const Calibration> calibration;
  bool requests_reference = false;
  bool is_blank = false;  // shows no sample, so `truth` cannot be recovered
};

class SyntheticSeries {
 public:
  explicit SyntheticSeries(Shape shape = {193, 261}, double dose = 4000, std::uint64_t random_seed = 1);

  // Appends one frame per element of `truth`. `get_absorbance(index)` must already be transformed by `truth[index]`.
  void append_frames(const std::vector<AffineTransform>& truth, const std::function<Image(int index)>& get_absorbance);
  void append_frames(const std::vector<AffineTransform>& truth, const Specimen& specimen);
  // Where `part_mask` is 1, the specimen moves by an additional `step` pixels per frame.
  void append_frames_with_moving_part(const std::vector<AffineTransform>& truth, const Specimen& specimen,
                                      const Image& part_mask, Point step);
  // Returns a random walk in translation, with a rotation, scale and shear drawn independently for each frame,
  // uniformly within `max_degrees`, `max_scale_change` and `max_shear`.
  std::vector<AffineTransform> generate_motion(int frame_count, double step, double max_degrees = 0,
                                               double max_scale_change = 0, double max_shear = 0) const;

  Shape frame_shape;
  Microscope microscope;
  std::shared_ptr<const Calibration> calibration;
  ProcessingOptions options;
  std::vector<SyntheticFrame> frames;
  std::uint64_t seed;
};

// Translations by `step` pixels per frame, from the identity.
std::vector<AffineTransform> make_linear_drift(int frame_count, Point step);
// The identity, then independent translations, uniform within `max_shift` pixels on each axis.
std::vector<AffineTransform> make_random_shifts(int frame_count, double max_shift, std::uint64_t seed = 3);
// Composes each `truth[index]` with a rotation by `get_angle(index)` radians about `centre`.
void add_rotation(std::vector<AffineTransform>& truth, Point centre, const std::function<double(int index)>& get_angle);

}  // namespace driftd
