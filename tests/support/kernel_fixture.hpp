// Fixture for the kernel tests. Tests tagged [small] also run under Oclgrind and cover every kernel.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernels/include/records.h"
#include "pipeline/estimation/pyramid.hpp"
#include "pipeline/opencl/fft.hpp"
#include "tests/support/catch.hpp"

// Runs the rest of the test twice: with the device's default tuning, and with that of a low-end GPU.
#define WITH_EACH_TUNING(name)                                          \
  const bool is_weak_gpu = GENERATE(range(0, get_tuning_count())) == 1; \
  CAPTURE(is_weak_gpu);                                                 \
  DeviceContext& name = get_shared_device(is_weak_gpu) /* NOLINT(bugprone-macro-parentheses) */

namespace driftd::kernel_tests {

DeviceContext& get_shared_device(bool is_weak_gpu);
Fft& get_shared_fft(DeviceContext& device, bool is_weak_gpu);
// Returns 2, or 1 on a GPU whose maximum work-group size is at most 64, where one tuning suffices.
int get_tuning_count();

Image generate_image(Shape shape, const std::function<double(int x, int y)>& get_pixel);
Image make_random_image(Shape shape, unsigned seed, double min_value = 0, double max_value = 1);
// Renders a grain texture with values in [0, 1], transformed by `drift`.
Image render_grains(Shape shape, const AffineTransform& drift = {});
void fill_region(Image& image, const Region& region, float value);
// Returns NaN if (`x`, `y`) is outside `image`.
double get_pixel_or_nan(const Image& image, int x, int y);

Buffer<float> upload_images(DeviceContext& device, const std::vector<Image>& images);
// Returns the layout of images of `shape` stored contiguously.
records::Plane make_plane(Shape shape);
Image download_image(DeviceContext& device, const Buffer<float>& buffer, records::Plane plane, int frame_index);
// Builds the pyramid of `frames` with no pixel masked.
Pyramid build_pyramid(DeviceContext& device, const PyramidGeometry& geometry, const std::vector<Image>& frames);

// Describes the first mismatching pixel, or returns "none". NaN matches NaN. `tolerance` is absolute for expected
// magnitudes up to 1 and relative above.
std::string describe_mismatch(const Image& actual, const Image& expected, double tolerance);

}  // namespace driftd::kernel_tests
