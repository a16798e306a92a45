#include "daemon/calibration/run_check.hpp"

#include <array>
#include <format>
#include <ranges>

#include "daemon/calibration/acquisition_match.hpp"
#include "daemon/events/beam_check.hpp"

namespace driftd {
namespace {

// With images of one role only, the detector's offset is unknown, so only a change by this factor is conclusive.
constexpr double min_shutter_contrast = 10;

// 1 if either exposure is unknown.
double get_exposure_ratio(const CalibrationImage& numerator, const CalibrationImage& denominator) {
  const std::optional<double> first = numerator.acquisition.exposure_s;
  const std::optional<double> second = denominator.acquisition.exposure_s;
  return is_different(first, second, exposure_tolerance) ? *first / *second : 1;
}

// The relative difference of `image` between the bright and the dim pixels of `flat`. An attenuator keeps it, and a
// closed shutter removes it.
double compute_profile_contrast(const Image& image, const Image& flat) {
  const double flat_level = compute_mean_level(flat);
  const double max_value = 4 * compute_mean_level(image);  // hot pixels persist behind a closed shutter
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (const auto [pixel, flat_pixel] : std::views::zip(image.pixels, flat.pixels)) {
    if (!std::isfinite(pixel) || !std::isfinite(flat_pixel)) continue;
    const auto is_bright = static_cast<std::size_t>(flat_pixel > flat_level);
    sums.at(is_bright) += std::min<double>(pixel, max_value);
    ++counts.at(is_bright);
  }
  const double dim_mean = sums[0] / counts[0];
  const double bright_mean = sums[1] / counts[1];
  return (bright_mean - dim_mean) / (bright_mean + dim_mean);  // NaN for a uniform `flat`
}

RunStatus check_flat(const CalibrationImage& run, const CalibrationImage* dark, const CalibrationImage* flat) {
  if (!has_beam(*run.image, dark != nullptr ? *dark->image : make_filled_image(run.image->shape, 0)))
    return RunStatus::no_beam;
  if (dark != nullptr || flat == nullptr ||
      is_different(run.acquisition.energy_ev, flat->acquisition.energy_ev, flat_energy_tolerance))
    return RunStatus::accepted;
  const double expected_level = compute_mean_level(*flat->image) * std::min(1.0, get_exposure_ratio(run, *flat));
  const bool is_plausible =
      compute_mean_level(*run.image) * min_shutter_contrast >= expected_level ||
      2 * compute_profile_contrast(*run.image, *flat->image) > compute_profile_contrast(*flat->image, *flat->image);
  return is_plausible ? RunStatus::accepted : RunStatus::too_dim;
}

bool has_dark_beam(const CalibrationImage& run, const CalibrationImage* dark, const CalibrationImage* flat) {
  constexpr double max_flat_signal_fraction = 0.25;
  // Dark current explains any rise over an image with a shorter exposure.
  if (dark != nullptr && get_exposure_ratio(run, *dark) > 1) dark = nullptr;
  if (flat != nullptr && get_exposure_ratio(run, *flat) > 1) flat = nullptr;
  if (dark == nullptr) return flat != nullptr && !has_beam(*flat->image, *run.image);
  if (!has_beam(*run.image, *dark->image)) return false;
  const double level = compute_mean_level(*run.image);
  const double dark_level = compute_mean_level(*dark->image);
  if (flat == nullptr) return level > min_shutter_contrast * std::abs(dark_level);
  const double flat_signal = (compute_mean_level(*flat->image) - dark_level) * get_exposure_ratio(run, *flat);
  return level - dark_level > max_flat_signal_fraction * flat_signal;
}

}  // namespace

RunStatus check_run(const CalibrationImage& run, const CalibrationImage* dark, const CalibrationImage* flat) {
  if (dark != nullptr && dark->image->shape != run.image->shape) dark = nullptr;
  if (flat != nullptr && flat->image->shape != run.image->shape) flat = nullptr;
  if (run.role == CalibrationRole::flat) return check_flat(run, dark, flat);
  return has_dark_beam(run, dark, flat) ? RunStatus::has_beam : RunStatus::accepted;
}

double compute_mean_level(const Image& image) {
  double sum = 0;
  std::size_t count = 0;
  for (const float pixel : image.pixels) {
    if (!std::isfinite(pixel)) continue;
    sum += pixel;
    ++count;
  }
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

std::string describe_unused_run(const CalibrationImage& run) {
  constexpr std::array reasons{
      "", "it has no beam; check the shutter", "it has beam; check the shutter",
      "its frames arrived after a longer run had been reduced",
      "it is over ten times dimmer than the earlier flat; check the shutter, or acquire a dark"};
  return std::format("the {} from {} is stored but not used: {}", get_enum_name(run.role), run.source,
                     reasons.at(static_cast<std::size_t>(run.status)));
}

}  // namespace driftd
