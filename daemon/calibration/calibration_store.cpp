#include "daemon/calibration/calibration_store.hpp"

#include <algorithm>
#include <ranges>

#include "daemon/calibration/acquisition_match.hpp"

namespace driftd {
namespace {

std::optional<double> get_key_value(CalibrationRole role, const AcquisitionMetadata& acquisition) {
  return role == CalibrationRole::flat ? acquisition.energy_ev : acquisition.exposure_s;
}

bool has_same_key(const CalibrationImage& first, const CalibrationImage& second) {
  const CalibrationRole role = first.role;
  return role == second.role && first.image->shape == second.image->shape &&
         !is_different(get_key_value(role, first.acquisition), get_key_value(role, second.acquisition),
                       role == CalibrationRole::flat ? energy_step_tolerance : exposure_tolerance);
}

}  // namespace

void CalibrationStore::add_image(SharedCalibrationImage image) {
  std::erase_if(images_, [&](const SharedCalibrationImage& stored) { return has_same_key(*image, *stored); });
  images_.push_back(std::move(image));
  while (is_over_limit()) {
    const auto flat_count = std::ranges::count(images_, CalibrationRole::flat, &CalibrationImage::role);
    const auto dark_count = std::ssize(images_) - flat_count;
    if (std::max(flat_count, dark_count) == 1) return;
    const CalibrationRole role = flat_count >= dark_count ? CalibrationRole::flat : CalibrationRole::dark;
    images_.erase(std::ranges::find(images_, role, &CalibrationImage::role));
  }
}

bool CalibrationStore::is_over_limit() const {
  std::size_t total_bytes = 0;
  for (const SharedCalibrationImage& stored : images_) total_bytes += stored->image->pixels.size() * sizeof(float);
  return total_bytes > max_bytes_ || images_.size() > max_image_count;
}

void CalibrationStore::remove_images(CalibrationRole role) {
  std::erase_if(images_, [&](const SharedCalibrationImage& stored) { return stored->role == role; });
}

SharedCalibrationImage CalibrationStore::find_image(CalibrationRole role, Shape shape,
                                                    const AcquisitionMetadata& acquisition,
                                                    const SharedCalibrationImage& file_image) const {
  const std::optional<double> value = get_key_value(role, acquisition);
  const double jitter = role == CalibrationRole::flat ? energy_jitter_tolerance : exposure_tolerance;
  const auto get_distance = [&](const SharedCalibrationImage& image) {
    return std::abs(get_key_value(role, image->acquisition).value_or(INFINITY) - value.value_or(0));
  };
  const SharedCalibrationImage* nearest = nullptr;
  bool is_file_candidate = file_image && file_image->image->shape == shape;
  for (const SharedCalibrationImage& stored : images_ | std::views::reverse) {
    if (stored->role != role || stored->image->shape != shape) continue;
    // An older image must not win over the latest by jitter alone.
    if (nearest == nullptr && !is_different(value, get_key_value(role, stored->acquisition), jitter)) return stored;
    if (nearest == nullptr || get_distance(stored) < get_distance(*nearest)) nearest = &stored;
    is_file_candidate = is_file_candidate && !has_same_key(*stored, *file_image);
  }
  if (nearest == nullptr) return file_image;
  return is_file_candidate && get_distance(file_image) < get_distance(*nearest) ? file_image : *nearest;
}

}  // namespace driftd
