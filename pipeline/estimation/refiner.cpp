#include "pipeline/estimation/refiner.hpp"

#include <algorithm>

#include "pipeline/estimation/kernels.hpp"

namespace driftd {
namespace {

int count_level_tiles(const records::Level& level) {
  return divide_round_up(level.plane.width, level.tile_size) * divide_round_up(level.plane.height, level.tile_size);
}

records::FitLayout make_fit_layout(const PyramidGeometry& geometry) {
  const Point centre = geometry.get_level_0_centre();
  int max_tile_count = 0;
  for (int level = 0; level < geometry.levels.level_count; ++level)
    max_tile_count = std::max(max_tile_count, count_level_tiles(geometry.levels.level[level]));
  return {.levels = geometry.levels,
          .centre_x = static_cast<float>(centre.x),
          .centre_y = static_cast<float>(centre.y),
          .pixel_aspect = static_cast<float>(geometry.pixel_aspect),
          .tiles_per_fit = max_tile_count,
          .comparison_level = geometry.correlation_level,
          .comparison_tile_count = count_level_tiles(geometry.levels.level[geometry.correlation_level])};
}

}  // namespace

Refiner::Refiner(DeviceContext& device, const PyramidGeometry& geometry, int capacity)
    : device_(device),
      geometry_(geometry),
      capacity_(static_cast<std::size_t>(capacity) * records::MAX_PEAKS),
      layout_(make_fit_layout(geometry)),
      reference_(device.allocate_buffer<float>(geometry.levels.level[0].plane.stride)),
      fits_(device.allocate_buffer<records::Fit>(capacity_)),
      tiles_(device.allocate_buffer<records::Tile>(capacity_, layout_.tiles_per_fit)),
      correlations_(device.allocate_buffer<float>(capacity_, layout_.comparison_tile_count)) {}

void Refiner::set_reference(const Pyramid& pyramid, int image_index) {
  for (int level = 0; level < geometry_.levels.level_count; ++level) {
    device_.launch(smooth_reference_kernel, get_row_groups(geometry_.get_level_shape(level), 1), pyramid.get_bands(),
                   geometry_.levels.level[level].plane, image_index, reference_);
  }
}

std::vector<Candidate> Refiner::refine_guesses(const Pyramid& frames, std::span<const InitialGuess> guesses) {
  std::vector<Candidate> candidates;
  for (std::size_t offset = 0; offset < guesses.size(); offset += capacity_) {
    refine_chunk(frames, guesses.subspan(offset, std::min(capacity_, guesses.size() - offset)), candidates);
  }
  return candidates;
}

std::vector<TileList> Refiner::compare_at_zero_shift(const Pyramid& frames, std::span<const int> frame_indices,
                                                     int level) {
  std::vector<TileList> results;
  if (frame_indices.empty()) return results;
  std::vector<records::Fit> fits;
  for (const int frame_index : frame_indices) fits.push_back({.frame_index = frame_index, .level = level});
  device_.write(fits_, std::move(fits));
  compare_tiles(frames, static_cast<int>(frame_indices.size()));
  const auto tiles = device_.read(tiles_, frame_indices.size() * layout_.tiles_per_fit);
  for (std::size_t offset = 0; offset < tiles.size(); offset += layout_.tiles_per_fit) {
    const auto frame_tiles = std::span(tiles).subspan(offset, count_level_tiles(geometry_.levels.level[level]));
    results.emplace_back(frame_tiles.begin(), frame_tiles.end());
  }
  return results;
}

void Refiner::compare_tiles(const Pyramid& frames, int fit_count) {
  device_.launch(compare_tiles_kernel, {std::min<int>(layout_.tiles_per_fit, records::MAX_TILE_GROUPS), fit_count},
                 reference_, frames.get_bands(), layout_, fits_, tiles_, correlations_);
}

void Refiner::refine_chunk(const Pyramid& frames, std::span<const InitialGuess> guesses,
                           std::vector<Candidate>& candidates) {
  const int fit_count = static_cast<int>(guesses.size());
  std::vector<records::Fit> fits;
  for (const InitialGuess& guess : guesses) {
    const records::Pose pose = geometry_.convert_to_pose(guess.transform);
    fits.push_back({.frame_index = guess.frame_index,
                    .min_model = static_cast<int>(min_model_),
                    .max_model = static_cast<int>(guess.max_model),
                    .first_level = guess.coarsest_level,
                    .level = geometry_.levels.level_count - 1,
                    .pose = pose,
                    .motion = records::pose_to_motion(pose, layout_.centre_x, layout_.centre_y, layout_.pixel_aspect),
                    .best_level = -1,
                    .residual = NAN});
  }
  device_.write(fits_, std::move(fits));
  for (int remaining_iterations = 2 * geometry_.levels.level_count + 2; remaining_iterations >= 0;
       --remaining_iterations) {
    compare_tiles(frames, fit_count);
    device_.launch(refine_fit_kernel, {fit_count}, layout_, tiles_, remaining_iterations, fits_);
  }
  fits = device_.read(fits_, fit_count);
  const auto correlations = device_.read(correlations_, guesses.size() * layout_.comparison_tile_count);
  for (std::size_t index = 0; index < guesses.size(); ++index) {
    const auto tiles =
        std::span(correlations).subspan(index * layout_.comparison_tile_count, layout_.comparison_tile_count);
    candidates.push_back(
        {guesses[index], geometry_.convert_to_transform(fits[index].pose), fits[index], {tiles.begin(), tiles.end()}});
  }
}

}  // namespace driftd
