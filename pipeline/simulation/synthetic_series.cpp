#include "pipeline/simulation/synthetic_series.hpp"

#include <array>
#include <numbers>
#include <random>

namespace driftd {

SyntheticSeries::SyntheticSeries(Shape shape, double dose, std::uint64_t random_seed)
    : frame_shape(shape),
      microscope(frame_shape, random_seed, dose),
      calibration(std::make_shared<const Calibration>(
          Calibration{.dark = std::make_shared<const Image>(microscope.get_dark()),
                      .flat = std::make_shared<const Image>(microscope.get_flat())})),
      seed(random_seed) {}

void SyntheticSeries::append_frames(const std::vector<AffineTransform>& truth,
                                    const std::function<Image(int)>& get_absorbance) {
  for (int index = 0; index < std::ssize(truth); ++index) {
    frames.push_back({microscope.acquire_frame(get_absorbance(index), frames.size()), truth[index], calibration});
  }
}

void SyntheticSeries::append_frames(const std::vector<AffineTransform>& truth, const Specimen& specimen) {
  append_frames(truth, [&](int index) { return specimen.render_view(frame_shape, truth[index]); });
}

void SyntheticSeries::append_frames_with_moving_part(const std::vector<AffineTransform>& truth,
                                                     const Specimen& specimen, const Image& part_mask, Point step) {
  append_frames(truth, [&](int index) {
    return render_view_with_moving_part(specimen, truth[index], part_mask, {step.x * index, step.y * index});
  });
}

std::vector<AffineTransform> SyntheticSeries::generate_motion(int frame_count, double step, double max_degrees,
                                                              double max_scale_change, double max_shear) const {
  std::vector<AffineTransform> truth = make_random_drift(frame_count, step, seed);
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> signed_uniform(-1, 1);
  const Point centre = get_centre(frame_shape);
  for (int index = 1; index < frame_count; ++index) {
    const std::array random_values{signed_uniform(generator), signed_uniform(generator), signed_uniform(generator)};
    const AffineTransform shear_transform{
        {1, max_shear * random_values[2], -max_shear * random_values[2] * centre.y, 0, 1, 0}};
    truth[index] = truth[index] *
                   AffineTransform::make_similarity(centre, random_values[0] * max_degrees * std::numbers::pi / 180,
                                                    1 + max_scale_change * random_values[1], {}) *
                   shear_transform;
  }
  return truth;
}

std::vector<AffineTransform> make_linear_drift(int frame_count, Point step) {
  std::vector<AffineTransform> truth(frame_count);
  for (int index = 0; index < frame_count; ++index)
    truth[index] = AffineTransform::make_translation({step.x * index, step.y * index});
  return truth;
}

std::vector<AffineTransform> make_random_shifts(int frame_count, double max_shift, std::uint64_t seed) {
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> shift(-max_shift, max_shift);
  std::vector<AffineTransform> truth(frame_count);
  for (int index = 1; index < frame_count; ++index)
    truth[index] = AffineTransform::make_translation({shift(generator), shift(generator)});
  return truth;
}

void add_rotation(std::vector<AffineTransform>& truth, Point centre, const std::function<double(int)>& get_angle) {
  for (int index = 0; index < std::ssize(truth); ++index) {
    truth[index] = truth[index] * AffineTransform::make_similarity(centre, get_angle(index), 1, {});
  }
}

}  // namespace driftd
