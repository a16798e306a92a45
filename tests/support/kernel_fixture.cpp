#include "tests/support/kernel_fixture.hpp"

#include <array>
#include <format>
#include <random>

#include "pipeline/estimation/correlator.hpp"
#include "pipeline/simulation/microscope.hpp"
#include "tests/support/pipeline_options.hpp"

namespace driftd::kernel_tests {

DeviceContext& get_shared_device(bool is_weak_gpu) {
  // Leaked deliberately: the OpenCL driver may be unloaded before static destructors run.
  static std::array<DeviceContext*, 2> devices{};
  DeviceContext*& device = devices.at(is_weak_gpu ? 1 : 0);
  if (device == nullptr) {
    const PipelineOptions options =
        make_test_options(is_weak_gpu ? Tuning{.group_size = 64, .vector_width = 1} : Tuning{});
    device = new DeviceContext(options.device, options.tuning, options.kernel_cache);
  }
  return *device;
}

Fft& get_shared_fft(DeviceContext& device, bool is_weak_gpu) {
  static std::array<Fft*, 2> plans{};  // leaked deliberately, like the devices
  Fft*& plan = plans.at(is_weak_gpu ? 1 : 0);
  if (plan == nullptr) plan = new Fft(device, records::FFT_SIZE, Correlator::max_plane_count);
  return *plan;
}

int get_tuning_count() {
  const DeviceContext& device = get_shared_device(false);
  return device.is_gpu() && device.get_device().getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>() <= 64 ? 1 : 2;
}

Image generate_image(Shape shape, const std::function<double(int x, int y)>& get_pixel) {
  Image image = make_filled_image(shape, 0);
  for (int y = 0; y < shape.row_count; ++y) {
    for (int x = 0; x < shape.column_count; ++x) image.at(y, x) = static_cast<float>(get_pixel(x, y));
  }
  return image;
}

Image make_random_image(Shape shape, unsigned seed, double min_value, double max_value) {
  std::mt19937 generator(seed);
  return generate_image(shape,
                        [&](int, int) { return std::uniform_real_distribution(min_value, max_value)(generator); });
}

Image render_grains(Shape shape, const AffineTransform& drift) {
  return Specimen::make_grains(shape, 7).render_view(shape, drift);
}

void fill_region(Image& image, const Region& region, float value) {
  for (int y = 0; y < region.shape.row_count; ++y) {
    std::fill_n(&image.at(region.row + y, region.column), region.shape.column_count, value);
  }
}

double get_pixel_or_nan(const Image& image, int x, int y) {
  return x >= 0 && y >= 0 && x < image.shape.column_count && y < image.shape.row_count ? image.at(y, x) : NAN;
}

Buffer<float> upload_images(DeviceContext& device, const std::vector<Image>& images) {
  std::vector<float> pixels;
  for (const Image& image : images) pixels.append_range(image.pixels);
  return device.make_buffer(pixels);
}

records::Plane make_plane(Shape shape) {
  return {shape.column_count, shape.row_count, 0, static_cast<int>(shape.get_pixel_count())};
}

Image download_image(DeviceContext& device, const Buffer<float>& buffer, records::Plane plane, int frame_index) {
  const Shape shape{plane.height, plane.width};
  return {shape, device.read(buffer, shape.get_pixel_count(), plane.offset + frame_index * plane.stride)};
}

Pyramid build_pyramid(DeviceContext& device, const PyramidGeometry& geometry, const std::vector<Image>& frames) {
  const int frame_count = static_cast<int>(frames.size());
  Pyramid pyramid(device, geometry, frame_count);
  pyramid.build_levels(upload_images(device, frames), 0, frame_count,
                       device.make_buffer(std::vector<cl_uchar>(geometry.frame_shape.get_pixel_count(), 1)),
                       geometry.search_area);
  return pyramid;
}

std::string describe_mismatch(const Image& actual, const Image& expected, double tolerance) {
  if (actual.shape != expected.shape) return "actual.shape differs from expected.shape";
  for (int y = 0; y < actual.shape.row_count; ++y) {
    for (int x = 0; x < actual.shape.column_count; ++x) {
      const double actual_value = actual.at(y, x);
      const double expected_value = expected.at(y, x);
      const bool is_within_tolerance =
          std::isfinite(expected_value) &&
          std::abs(actual_value - expected_value) <= tolerance * std::max(std::abs(expected_value), 1.0);
      if (is_within_tolerance || actual_value == expected_value ||
          (std::isnan(actual_value) && std::isnan(expected_value)))
        continue;
      return std::format("pixel at row {}, column {} is {}, expected {}", y, x, actual_value, expected_value);
    }
  }
  return "none";
}

}  // namespace driftd::kernel_tests
