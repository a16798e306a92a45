#include "pipeline/estimation/pyramid.hpp"

#include <algorithm>
#include <numeric>

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/estimation/gaussian_taps.hpp"
#include "pipeline/estimation/kernels.hpp"

namespace driftd {
namespace {

constexpr std::size_t energies_per_frame = std::size_t{records::MAX_LEVELS} * records::ENERGY_GROUP_COUNT;

records::BandTaps make_band_taps() {
  records::BandTaps taps{};
  fill_gaussian_taps(taps.narrow, 1);
  fill_gaussian_taps(taps.wide, 3.2);
  return taps;
}

std::vector<double> convolve_dilated(const std::vector<double>& filter, std::span<const float> taps, int dilation) {
  std::vector<double> result(filter.size());
  const int radius = static_cast<int>(taps.size()) - 1;
  for (int index = 0; index < std::ssize(filter); ++index) {
    for (int offset = -radius; offset <= radius && filter[index] != 0; ++offset) {
      result.at(index + offset * dilation) += filter[index] * taps[std::abs(offset)];
    }
  }
  return result;
}

// The mean square of each band for white noise of unit variance.
std::array<double, records::MAX_LEVELS> compute_noise_gains() {
  const records::BandTaps taps = make_band_taps();
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  std::array<double, records::MAX_LEVELS> gains{};
  std::vector<double> narrow(257);
  narrow[narrow.size() / 2] = 1;
  for (int level = 0; level < records::MAX_LEVELS; ++level) {
    const std::vector<double> wide = convolve_dilated(narrow, taps.wide, 1 << level);
    narrow = convolve_dilated(narrow, taps.narrow, 1 << level);
    gains.at(level) =
        std::pow(dot(narrow, narrow), 2) - 2 * std::pow(dot(narrow, wide), 2) + std::pow(dot(wide, wide), 2);
  }
  return gains;
}

records::Energy sum_level_energy(std::span<const records::Energy> frame_energies, int level) {
  records::Energy total{};
  for (const records::Energy& part :
       frame_energies.subspan(level * records::ENERGY_GROUP_COUNT, records::ENERGY_GROUP_COUNT)) {
    total = {total.band_energy + part.band_energy, total.band_sample_count + part.band_sample_count,
             total.noise_energy + part.noise_energy, total.noise_sample_count + part.noise_sample_count};
  }
  return total;
}

LevelStatistics compute_level_statistics(std::span<const records::Energy> energies, const PyramidGeometry& geometry) {
  static const auto gains = compute_noise_gains();
  constexpr double pixels_per_independent_sample = 12;  // in a band-pass image
  constexpr double epsilon = 1e-12;
  const records::Energy finest = sum_level_energy(energies, 0);
  LevelStatistics statistics;
  for (int level = 0; level < geometry.levels.level_count; ++level) {
    const double noise_energy =
        finest.noise_energy / std::max(finest.noise_sample_count, 1.0F) * gains.at(level) + epsilon;
    const records::Energy total = sum_level_energy(energies, level);
    const double energy = total.band_energy / std::max(total.band_sample_count, 1.0F);
    const double independent_sample_count = std::min<double>(
        total.band_sample_count,
        static_cast<double>(geometry.get_level_shape(level).get_pixel_count()) / pixels_per_independent_sample);

    statistics.signal_fraction.at(level) = std::max(1 - noise_energy / (energy + epsilon), 0.0);
    if (level == geometry.score_level) statistics.contrast = std::sqrt(energy) * energies[0].intensity_span;
    if (independent_sample_count > 0 && energy > noise_energy * (1.15 + 10 / std::sqrt(independent_sample_count)))
      statistics.is_blank = false;
  }
  return statistics;
}

}  // namespace

Pyramid::Pyramid(DeviceContext& device, const PyramidGeometry& geometry, int capacity)
    : device_(device),
      geometry_(geometry),
      intensity_ranges_(device.allocate_buffer<records::IntensityRange>(capacity)),
      energies_(device.allocate_buffer<records::Energy>(capacity, energies_per_frame)),
      images_(device.allocate_buffer<float>(capacity, geometry.levels.level[0].plane.stride)),
      bands_(device.allocate_buffer<float>(capacity, geometry.levels.level[0].plane.stride)),
      smoothed_images_(device.allocate_buffer<float>(capacity, get_smoothed_plane().stride)) {}

records::Plane Pyramid::get_smoothed_plane() const {
  const Shape shape = geometry_.get_level_shape(geometry_.sift_level);
  return {shape.column_count, shape.row_count, 0, static_cast<int>(shape.get_pixel_count())};
}

void Pyramid::build_levels(const Buffer<float>& frames, int first_index, int frame_count,
                           const Buffer<cl_uchar>& usable_mask, const Region& region) {
  static const records::BandTaps taps = make_band_taps();
  const records::Levels& levels = geometry_.levels;
  const cl_int2 frame_size = to_int2(geometry_.frame_shape);
  // Measured over the whole search area, so that a reference and its frames get the same intensity scale.
  device_.launch(measure_intensity_range_kernel, {frame_count}, frames, frame_size, first_index, usable_mask,
                 to_box(geometry_.search_area), intensity_ranges_);
  device_.launch(build_base_level_kernel, get_row_groups(geometry_.get_level_shape(0), frame_count), frames, frame_size,
                 first_index, usable_mask, to_box(geometry_.search_area), to_box(region), geometry_.decimation,
                 intensity_ranges_, images_, levels.level[0].plane);
  for (int level = 0; level < levels.level_count; ++level) {
    const records::Plane plane = levels.level[level].plane;
    const records::Plane next_plane = level + 1 < levels.level_count ? levels.level[level + 1].plane : records::Plane{};
    const GroupCount group_count{divide_round_up(plane.width, records::BAND_BLOCK_WIDTH),
                                 divide_round_up(plane.height, records::BAND_BLOCK_HEIGHT), frame_count};
    device_.launch(filter_band_pass_kernel, group_count, images_, plane, next_plane, taps, bands_, smoothed_images_,
                   level == geometry_.sift_level ? get_smoothed_plane() : records::Plane{});
  }
  device_.launch(measure_energy_kernel, {records::ENERGY_GROUP_COUNT, levels.level_count, frame_count}, images_, bands_,
                 levels, intensity_ranges_, energies_);
}

std::vector<LevelStatistics> Pyramid::read_statistics(int frame_count) {
  const auto energies = device_.read(energies_, frame_count * energies_per_frame);
  std::vector<LevelStatistics> statistics;
  for (std::size_t offset = 0; offset < energies.size(); offset += energies_per_frame) {
    statistics.push_back(compute_level_statistics(std::span(energies).subspan(offset), geometry_));
  }
  return statistics;
}

}  // namespace driftd
