#include "daemon/events/beam_check.hpp"

#include <algorithm>
#include <cmath>

namespace driftd {
namespace {

// Tiles have at least this side, where the image allows it.
constexpr int min_tile_side = 16;

bool is_tile_illuminated(const Image& flat, const Image& dark, const Region& tile) {
  constexpr float max_relative_offset_drift = 0.05F;
  constexpr float max_offset_drift = 20;  // counts, plus the range of the dark, which is large where drift is
  constexpr float noise_factor = 2;
  constexpr double min_pixel_fraction = 0.125;  // above hot pixels and zingers, below a flat of 0.2 counts per pixel
  const auto visit_pixels = [&](const auto& visit) {
    for (int row = tile.row; row < tile.row + tile.shape.row_count; ++row) {
      for (int column = tile.column; column < tile.column + tile.shape.column_count; ++column)
        visit(flat.at(row, column) - dark.at(row, column), dark.at(row, column));
    }
  };
  // Noise is symmetric and the beam only adds, so the most negative difference measures the noise.
  float noise = 0;
  float min_offset = INFINITY;
  float max_offset = -INFINITY;
  // With NaN as their second argument, std::min and std::max return the first.
  visit_pixels([&](float difference, float offset) {
    noise = std::max(noise, -difference);
    min_offset = std::min(min_offset, offset);
    max_offset = std::max(max_offset, offset);
  });
  int illuminated_count = 0;
  visit_pixels([&](float difference, float offset) {
    const float drift =
        std::min(max_relative_offset_drift * std::abs(offset), max_offset_drift + max_offset - min_offset);
    if (difference > std::max(noise_factor * noise, drift)) ++illuminated_count;
  });
  return illuminated_count >= min_pixel_fraction * static_cast<double>(tile.shape.get_pixel_count());
}

}  // namespace

bool has_beam(const Image& flat, const Image& dark) {
  constexpr int max_tiles_per_illuminated_tile = 1000;
  if (flat.shape != dark.shape || flat.pixels.empty()) return false;
  const auto [row_count, column_count] = flat.shape;
  const int tile_row_count = std::max(1, row_count / min_tile_side);
  const int tile_column_count = std::max(1, column_count / min_tile_side);
  int remaining_count = divide_round_up(tile_row_count * tile_column_count, max_tiles_per_illuminated_tile);
  for (int tile_row = 0; tile_row < tile_row_count; ++tile_row) {
    for (int tile_column = 0; tile_column < tile_column_count; ++tile_column) {
      const int row = tile_row * row_count / tile_row_count;
      const int column = tile_column * column_count / tile_column_count;
      const Shape shape{(tile_row + 1) * row_count / tile_row_count - row,
                        (tile_column + 1) * column_count / tile_column_count - column};
      if (is_tile_illuminated(flat, dark, {row, column, shape}) && --remaining_count == 0) return true;
    }
  }
  return false;
}

}  // namespace driftd
