#include "pipeline/execution/warm_up.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace driftd {
namespace {

constexpr Shape warm_up_shape{136, 136};

// Adds plane waves of random direction, frequency and phase, shifted along x.
void add_random_texture(Image& image, unsigned seed, float shift) {
  constexpr int wave_count = 48;
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (int wave = 0; wave < wave_count; ++wave) {
    const float frequency_x = 0.5F * uniform(random);
    const float frequency_y = 0.5F * uniform(random);
    const float phase = std::numbers::pi_v<float> * uniform(random);
    for (int y = 0; y < image.shape.row_count; ++y) {
      for (int x = 0; x < image.shape.column_count; ++x) {
        image.at(y, x) += std::cos(frequency_x * (x - shift) + frequency_y * y + phase);
      }
    }
  }
}

// A moving texture under a fixed one, so that the kernels that separate the two layers run too.
RawFrame make_warm_up_frame(float shift) {
  Image image = make_filled_image(warm_up_shape, 100);
  add_random_texture(image, 1, shift);
  add_random_texture(image, 2, 0);
  return make_raw_frame(PixelType::float32, warm_up_shape, std::move(image.pixels));
}

}  // namespace

void warm_up_kernels(Pipeline& pipeline) {
  const std::array frames{make_warm_up_frame(0), make_warm_up_frame(2)};
  for (const SearchMethod method : {SearchMethod::sift, SearchMethod::correlation}) {
    SeriesSession session = pipeline.open_series({.correction = {.empty_region = Region{.shape = warm_up_shape}},
                                                  .registration = {.method = method, .reference_frame_count = 2}},
                                                 frames.front().get_format());
    for (const RawFrame& frame : frames) {
      session.submit_frame({.raw = frame});
      session.receive_result();
    }
  }
}

}  // namespace driftd
