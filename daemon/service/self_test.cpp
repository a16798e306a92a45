#include "daemon/service/self_test.hpp"

#include <format>
#include <stdexcept>

#include "pipeline/simulation/microscope.hpp"

namespace driftd {
namespace {

constexpr Shape self_test_shape{256, 320};
constexpr Point self_test_shift{3.3, -2.6};
constexpr double max_intensity_error = 1e-4;
constexpr double max_drift_error = 0.1;

// Returns NaN if any pixel of `corrected` is NaN.
double compute_max_intensity_error(const Image& raw, const Microscope& microscope, std::span<const float> corrected) {
  double max_error = 0;
  for (std::size_t index = 0; index < raw.pixels.size() && !std::isnan(max_error); ++index) {
    const double dark = microscope.get_dark().pixels[index];
    const double expected = (raw.pixels[index] - dark) / (microscope.get_flat().pixels[index] - dark);
    max_error = std::max(std::abs(corrected[index] - expected), max_error);
  }
  return max_error;
}

}  // namespace

SelfTestResult run_self_test(Pipeline& pipeline) {
  const Microscope microscope(self_test_shape, 1);
  const Specimen specimen = Specimen::make_grains(self_test_shape, 1);
  const AffineTransform drift = AffineTransform::make_translation(self_test_shift);
  SeriesSession session = pipeline.open_series({}, {self_test_shape, PixelType::uint16});
  session.set_calibration(
      {std::make_shared<const Image>(microscope.get_dark()), std::make_shared<const Image>(microscope.get_flat())});

  SelfTestResult test_result;
  const RawFrame first_frame = microscope.acquire_frame(specimen.render_view(self_test_shape, {}), 0);
  session.submit_frame({.raw = first_frame});
  test_result.intensity_error =
      compute_max_intensity_error(to_image(first_frame), microscope, session.receive_result().value().frame.pixels);

  session.submit_frame({.raw = microscope.acquire_frame(specimen.render_view(self_test_shape, drift), 1)});
  const RegistrationResult registration = session.receive_result().value().registration;
  test_result.drift_error = compute_rms_distance(registration.transform, drift, self_test_shape);
  if (registration.status == RegistrationStatus::aligned && test_result.intensity_error <= max_intensity_error &&
      test_result.drift_error <= max_drift_error) {
    return test_result;
  }
  throw std::runtime_error(
      std::format("the device failed the self-test: status {}, drift error {:.3g} px, intensity error {:.3g}; "
                  "try another driver or device",
                  get_enum_name(registration.status), test_result.drift_error, test_result.intensity_error));
}

}  // namespace driftd
