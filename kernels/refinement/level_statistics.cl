// Statistics over all tiles of one level.

typedef struct {
  float correlation, tile_correlation, background_rms, residual_uniformity;  // see Fit
  float weak_tile_confidence;  // in tiles whose own correlation is not significant; at most 1
} LevelStatistics;

// Weak tiles may hold a noisy sample, or the empty background round a small one, whose noise would then dominate the
// fit. Their mean z-score minus its standard error distinguishes the two cases.
INLINE float estimate_weak_tile_confidence(float significant_count, float weak_count, float weak_z_sum) {
  if (significant_count == 0 || weak_count == 0) return 1;
  return clamp(3 * (weak_z_sum / weak_count - rsqrt(weak_count)), 0.02f, 1.0f);
}

INLINE LevelStatistics compute_level_statistics(const TileSet* tile_set, local float* scratch) {
  float sums[11] = {0};
  FOR_EACH_IN_GROUP(index, tile_set->tile_count) {
    const Tile tile = tile_set->tiles[index];
    if (tile.pixel_count == 0) continue;
    accumulate_float3(sums, (float3)(tile.reference_energy, tile.frame_energy, tile.cross_energy));
    accumulate_float3(
        sums + 3,
        tile.pixel_count * (float3)(1, tile.cross_energy / (sqrt(tile.reference_energy) * sqrt(tile.frame_energy)),
                                    tile.pixel_count / tile.reference_energy));
    const float residual_energy = fmax(sqrt(tile.reference_energy) * sqrt(tile.frame_energy) - tile.cross_energy, 0);
    accumulate_float2(sums + 6, (float2)(sqrt(residual_energy * tile.pixel_count), residual_energy));
    const float z_score = (tile.hessian_xx + tile.hessian_yy) * rsqrt(compute_null_variance(tile));
    accumulate_float3(sums + 8, fabs(z_score) > SIGNIFICANT_Z_SCORE ? (float3)(1, 0, 0) : (float3)(0, 1, z_score));
  }
  reduce_sum(sums, 11, scratch);
  const LevelStatistics empty = {0};
  const LevelStatistics statistics = {sums[2] / (sqrt(sums[0]) * sqrt(sums[1])), sums[4] / sums[3],
                                      sqrt(sums[3] / sums[5]), sums[6] * sums[6] / (sums[3] * sums[7] + FLT_MIN),
                                      estimate_weak_tile_confidence(sums[8], sums[9], sums[10])};
  return sums[0] > 0 ? statistics : empty;
}
