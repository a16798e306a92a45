// Estimates the shift of a sample behind a fixed pattern, from the spectra of two images.
//
// The pattern cancels in the difference of the unshifted images. The sample cancels in their difference once the true
// shift is undone. At that shift the two differences correlate only through their noise, which is unknown but assumed
// isotropic. That assumption also covers a sample that fades or changes.

#define CONFIDENCE_CHI_SQUARED 12.0f  // above the minimum; excludes the true shift in 1 case of 400
#define FINEST_GRID_STEP 0.02f
enum { SEARCH_GRID_SIZE = 16, SEARCH_GRID_AREA = SEARCH_GRID_SIZE * SEARCH_GRID_SIZE };
enum { GRID_AT_QUERY = 4, GRID_AT_BEST, GRID_FINEST, SEARCH_GRID_COUNT };

typedef struct {
  global const SpectrumCell* cells;
  int ring_count;
  float sample_count;  // independent samples per cell
  float gain;          // of the frame relative to the reference
} Spectra;

// The excess over the exact mean allows for rounding error.
INLINE float compute_mean_power(SpectrumCell cell, float gain) {
  return 0.500001f * (cell.reference_power * gain + cell.frame_power / gain) + 1e-12f;
}

// Weighted geometric mean over the cells, dominated by those of highest coherence.
INLINE float estimate_gain(Spectra spectra, local float* scratch) {
  float sums[2] = {0, 0};
  FOR_EACH_IN_GROUP(index, get_first_cell_index(spectra.ring_count)) {
    const SpectrumCell cell = spectra.cells[index];
    const float coherence = (cell.cross_real * cell.cross_real + cell.cross_imaginary * cell.cross_imaginary) /
                            (cell.reference_power * cell.frame_power);
    if (!(coherence > 0 && coherence < 2)) continue;
    const float weight = coherence / (1.0001f - fmin(coherence, 1));
    sums[0] += weight * log(cell.frame_power / cell.reference_power);
    sums[1] += weight;
  }
  reduce_sum(sums, 2, scratch);
  return exp(0.5f * sums[0] / (sums[1] + FLT_MIN));
}

INLINE floatv compute_two_layer_chi_squared(Spectra spectra, floatv x, floatv y) {
  floatv total = 0;
  for (int ring = 0; ring < spectra.ring_count; ++ring) {
    floatv covariance_squares = 0;
    floatv noise_projection = 0;
    floatv noise_squares = FLT_MIN;
    for (int index = get_first_cell_index(ring); index < get_first_cell_index(ring + 1); ++index) {
      const SpectrumCell cell = spectra.cells[index];
      floatv cosine;
      const floatv sine = sincos(0.5f * (cell.wavenumber_x * x + cell.wavenumber_y * y), &cosine);
      const float power = compute_mean_power(cell, spectra.gain);
      const float unshifted_power = power - cell.cross_real;
      const floatv shifted_power =
          power - cell.cross_real * (cosine * cosine - sine * sine) + cell.cross_imaginary * 2 * sine * cosine;
      const floatv covariance = unshifted_power * cosine + cell.cross_imaginary * sine;
      const floatv weight = 1 / (unshifted_power * shifted_power + covariance * covariance);
      covariance_squares += weight * covariance * covariance;
      noise_projection += weight * covariance * cosine;
      noise_squares += weight * cosine * cosine;
    }
    noise_projection = fmax(noise_projection, 0);
    total += covariance_squares - noise_projection * noise_projection / noise_squares;
  }
  return 2 * spectra.sample_count * total;
}

// Without a pattern, the phase at each frequency is that of the shift, however its amplitude has changed.
INLINE floatv compute_one_layer_chi_squared(Spectra spectra, floatv x, floatv y) {
  floatv total = 0;
  for (int index = 0; index < get_first_cell_index(spectra.ring_count); ++index) {
    const SpectrumCell cell = spectra.cells[index];
    floatv cosine;
    const floatv sine = sincos(cell.wavenumber_x * x + cell.wavenumber_y * y, &cosine);
    const floatv in_phase = cell.cross_real * cosine - cell.cross_imaginary * sine;
    const floatv quadrature = cell.cross_real * sine + cell.cross_imaginary * cosine;
    const float power = compute_mean_power(cell, spectra.gain);
    total += quadrature * quadrature / ((power - in_phase) * (power + in_phase));
  }
  return 2 * spectra.sample_count * total;
}

// Square grids of candidate shifts, and the chi-squared of each shift.
typedef struct {
  float2 centre[SEARCH_GRID_COUNT];
  float step[SEARCH_GRID_COUNT];
  local float* chi_squared;
} GridSearch;

INLINE float2 get_grid_shift(const GridSearch* search, int index) {
  const int2 position =
      (int2)(index % SEARCH_GRID_SIZE, index % SEARCH_GRID_AREA / SEARCH_GRID_SIZE) - SEARCH_GRID_SIZE / 2;
  return search->centre[index / SEARCH_GRID_AREA] + search->step[index / SEARCH_GRID_AREA] * convert_float2(position);
}

INLINE void evaluate_grid(Spectra spectra, const GridSearch* search, int grid, int layer_count) {
  FOR_EACH_IN_GROUP(vector_index, SEARCH_GRID_AREA / LANES) {
    const int index = grid * SEARCH_GRID_AREA + vector_index * LANES;
    const float2 first = get_grid_shift(search, index);
    const floatv x = first.x + search->step[grid] * get_lane_indices();
    store_lanes(layer_count == 2 ? compute_two_layer_chi_squared(spectra, x, first.y)
                                 : compute_one_layer_chi_squared(spectra, x, first.y),
                search->chi_squared + index);
  }
  local_barrier();
}

INLINE int find_best_shift(const GridSearch* search, int first_grid, int last_grid, local float2* scratch) {
  float2 best = (float2)(-INFINITY, 0);
  for (int index = first_grid * SEARCH_GRID_AREA + LOCAL_ID; index < (last_grid + 1) * SEARCH_GRID_AREA;
       index += GROUP_SIZE) {
    if (-search->chi_squared[index] > best.x) best = (float2)(-search->chi_squared[index], index);
  }
  return (int)reduce_argmax(best, scratch).y;
}

// One work-group per query. Coarse-to-fine grid search: four grids cover LAYER_SEARCH_RADIUS, one is centred on the
// query's shift, and two refine the best shift.
kernel void fit_layers(global const SpectrumCell* restrict cells, int ring_count, float sample_count,
                       global const LayerQuery* restrict queries, global LayerFit* restrict results) {
  // First used as the reduction scratch memory of estimate_gain.
  local float chi_squared[SIZE_WITH_REDUCTION_SCRATCH(SEARCH_GRID_COUNT * SEARCH_GRID_AREA)];
  local float2 scratch[MAX_GROUP];
  const float2 query_shift = (float2)(queries[get_group_id(0)].x, queries[get_group_id(0)].y);
  Spectra spectra = {cells + get_group_id(0) * SPECTRUM_CELL_COUNT, ring_count, sample_count};
  spectra.gain = estimate_gain(spectra, chi_squared);

  GridSearch search = {.chi_squared = chi_squared};
  int best_index = 0;
  for (int grid = 0; grid < SEARCH_GRID_COUNT; ++grid) {
    const float2 quadrant_centre = LAYER_SEARCH_RADIUS * (float2)(grid % 2 - 0.5f, grid / 2 - 0.5f);
    search.centre[grid] = grid < GRID_AT_QUERY    ? quadrant_centre
                          : grid == GRID_AT_QUERY ? query_shift
                                                  : get_grid_shift(&search, best_index);
    search.step[grid] = grid < GRID_AT_QUERY   ? (float)LAYER_SEARCH_RADIUS / SEARCH_GRID_SIZE
                        : grid <= GRID_AT_BEST ? 0.12f
                                               : FINEST_GRID_STEP;
    evaluate_grid(spectra, &search, grid, 2);
    best_index = find_best_shift(&search, 0, grid, scratch);
  }

  const float2 shift = get_grid_shift(&search, best_index);
  const float query_chi_squared =
      chi_squared[GRID_AT_QUERY * SEARCH_GRID_AREA + (SEARCH_GRID_SIZE + 1) * SEARCH_GRID_SIZE / 2];
  LayerFit result = {shift.x,
                     shift.y,
                     chi_squared[best_index],
                     query_chi_squared,
                     .confidence_radius = FINEST_GRID_STEP,
                     .query_distance = INFINITY};
  FOR_EACH_IN_GROUP(index, SEARCH_GRID_COUNT * SEARCH_GRID_AREA) {
    if (chi_squared[index] > result.chi_squared + CONFIDENCE_CHI_SQUARED) continue;
    result.confidence_radius = fmax(result.confidence_radius, distance(get_grid_shift(&search, index), shift));
    result.query_distance = fmin(result.query_distance, distance(get_grid_shift(&search, index), query_shift));
  }
  result.confidence_radius = reduce_argmax((float2)(result.confidence_radius, 0), scratch).x;
  result.query_distance = -reduce_argmax((float2)(-result.query_distance, 0), scratch).x;
  result.mirrored_chi_squared = sum_lanes(compute_two_layer_chi_squared(spectra, -shift.x, -shift.y)) / LANES;

  for (int grid = GRID_AT_QUERY; grid <= GRID_AT_BEST; ++grid) evaluate_grid(spectra, &search, grid, 1);
  result.one_layer_chi_squared = chi_squared[find_best_shift(&search, GRID_AT_QUERY, GRID_AT_BEST, scratch)];
  if (LOCAL_ID == 0) results[get_group_id(0)] = result;
}
