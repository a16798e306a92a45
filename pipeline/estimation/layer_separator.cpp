#include "pipeline/estimation/layer_separator.hpp"

#include <algorithm>

#include "pipeline/estimation/kernels.hpp"

namespace driftd {
namespace {

// Independent samples per spectrum cell. Adjacent frequencies are independent only if `box` fills the FFT input.
float count_samples_per_cell(const records::Box& box) {
  const auto count_along_axis = [](int side) {
    return int{records::RING_WIDTH} * std::max(side - 1.15 * records::get_taper_length(side), 0.0) /
           int{records::FFT_SIZE};
  };
  return static_cast<float>(count_along_axis(box.width) * count_along_axis(box.height));
}

LayerSeparation make_layer_separation(const records::LayerFit& layers, float samples_per_cell,
                                      const AffineTransform& tested_transform, double pixel_size) {
  constexpr float expected_chi_squared = records::SPECTRUM_CELL_COUNT;  // from noise alone
  const bool is_consistent = layers.chi_squared < 1.2F * expected_chi_squared;
  const float direction_margin = layers.mirrored_chi_squared - layers.chi_squared;
  const bool is_one_layer_rejected =
      layers.one_layer_chi_squared > std::max(1.4F * layers.chi_squared, 0.9F * expected_chi_squared);
  // If sample and pattern have the same spectrum, a single layer fits equally well provided that it changes only along
  // the shift direction. Streak noise has the same effect, but much less sharply.
  const bool is_one_layer_implausible =
      layers.one_layer_chi_squared > layers.chi_squared && direction_margin > 200 &&
      layers.query_chi_squared - layers.chi_squared > 0.25F * expected_chi_squared * samples_per_cell;
  const bool is_in_range = std::max(std::abs(layers.x), std::abs(layers.y)) < int{records::LAYER_SEARCH_RADIUS} - 1;
  return {
      .tested_transform = tested_transform,
      .shift = AffineTransform::make_translation({pixel_size * layers.x, pixel_size * layers.y}),
      .uncertainty = is_in_range ? 0.6 * pixel_size * layers.confidence_radius : INFINITY,
      .min_tested_error = pixel_size * layers.query_distance,
      .is_consistent = is_consistent,
      .is_plausible = is_consistent && direction_margin > 50,
      .is_conclusive = is_consistent && direction_margin > 120 && (is_one_layer_rejected || is_one_layer_implausible)};
}

}  // namespace

LayerSeparator::LayerSeparator(DeviceContext& device, Fft& fft, const PyramidGeometry& geometry, int capacity)
    : device_(device),
      fft_(fft),
      geometry_(geometry),
      queries_(device.allocate_buffer<records::LayerQuery>(capacity)),
      planes_(device.allocate_buffer<cl_float2>(std::min(capacity, max_plane_count),
                                                std::size_t{records::FFT_SIZE} * records::FFT_SIZE)),
      cells_(device.allocate_buffer<records::SpectrumCell>(capacity, records::SPECTRUM_CELL_COUNT)),
      results_(device.allocate_buffer<records::LayerFit>(capacity)) {}

void LayerSeparator::set_region(const Region& region) {
  const auto to_level_pixels = [&](int length) { return static_cast<int>(length / get_pixel_size()); };
  const int width = to_level_pixels(region.shape.column_count);
  const int height = to_level_pixels(region.shape.row_count);
  box_ = {0, 0, std::min<int>(width, records::FFT_SIZE), std::min<int>(height, records::FFT_SIZE)};
  box_.x = to_level_pixels(region.column - geometry_.search_area.column) + (width - box_.width) / 2;
  box_.y = to_level_pixels(region.row - geometry_.search_area.row) + (height - box_.height) / 2;
}

bool LayerSeparator::has_sufficient_coverage() const {
  const double covered_area = box_.width * box_.height * get_pixel_size() * get_pixel_size();
  return count_samples_per_cell(box_) > 2 &&
         covered_area > 0.5 * static_cast<double>(geometry_.region.shape.get_pixel_count());
}

std::vector<LayerSeparation> LayerSeparator::separate_layers(const Pyramid& reference, const Pyramid& frames,
                                                             std::span<const Candidate* const> candidates) {
  const int candidate_count = static_cast<int>(candidates.size());
  std::vector<LayerSeparation> separations;
  if (candidate_count == 0) return separations;
  std::vector<records::LayerQuery> queries;
  for (const Candidate* candidate : candidates) {
    const Point shift = candidate->transform.get_shift_at(geometry_.get_region_centre());
    queries.push_back({candidate->initial_guess.frame_index, static_cast<float>(shift.x / get_pixel_size()),
                       static_cast<float>(shift.y / get_pixel_size())});
  }
  device_.write(queries_, std::move(queries));
  for (int offset = 0; offset < candidate_count; offset += max_plane_count) {
    const int chunk_size = std::min(max_plane_count, candidate_count - offset);
    device_.launch(pack_image_pair_kernel, {1, records::FFT_SIZE, chunk_size}, reference.get_bands(),
                   frames.get_bands(), geometry_.levels.level[geometry_.correlation_level].plane, box_, queries_,
                   offset, planes_);
    fft_.run(Fft::Direction::forward, planes_, chunk_size);
    device_.launch(sum_spectrum_cells_kernel, {records::RING_COUNT, chunk_size}, planes_, offset, cells_);
  }
  const float samples_per_cell = count_samples_per_cell(box_);
  device_.launch(fit_layers_kernel, {candidate_count}, cells_, int{records::RING_COUNT}, samples_per_cell, queries_,
                 results_);
  for (const records::LayerFit& layers : device_.read(results_, candidate_count)) {
    separations.push_back(
        make_layer_separation(layers, samples_per_cell, candidates[separations.size()]->transform, get_pixel_size()));
  }
  return separations;
}

}  // namespace driftd
