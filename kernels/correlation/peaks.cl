// Peak detection on the correlation surfaces.

INLINE float get_correlation(global const float2* surface, int x, int y) {
  return surface[(y + FFT_SIZE) % FFT_SIZE * FFT_SIZE + (x + FFT_SIZE) % FFT_SIZE].x;
}

// Returns the vertex of the parabola through three values: its offset from `centre` (x) and its height above it (y).
INLINE float2 fit_parabola(float previous, float centre, float next) {
  const float offset = 0.5f * (next - previous) / fmax(2 * centre - previous - next, 1e-6f);
  return (float2)(offset, 0.25f * offset * (next - previous));
}

// Work-groups: 1, cell rows, surfaces. Finds the best local maximum of each cell, to sub-pixel precision.
kernel void find_peaks(global const float2* restrict surfaces, int rotation_count, global Peak* restrict cell_peaks) {
  global const float2* surface = surfaces + get_group_id(2) * 2 * FFT_AREA;
  FOR_EACH_IN_GROUP(cell, FFT_SIZE / PEAK_CELL_SIZE) {
    Peak best = {0, 0, 0, -INFINITY, get_group_id(2) % rotation_count};
    for (int index = 0; index < PEAK_CELL_SIZE * PEAK_CELL_SIZE; ++index) {
      const int x = cell * PEAK_CELL_SIZE + index % PEAK_CELL_SIZE;
      const int y = get_group_id(1) * PEAK_CELL_SIZE + index / PEAK_CELL_SIZE;
      const float2 value = surface[y * FFT_SIZE + x];
      bool is_peak = value.x > 0;
      for (int neighbour_index = 0; neighbour_index < 9 && is_peak; ++neighbour_index) {
        const float neighbour = get_correlation(surface, x + neighbour_index % 3 - 1, y + neighbour_index / 3 - 1);
        is_peak = neighbour <= value.x && neighbour > -1;
      }
      if (!is_peak) continue;
      const float2 vertex_x =
          fit_parabola(get_correlation(surface, x - 1, y), value.x, get_correlation(surface, x + 1, y));
      const float2 vertex_y =
          fit_parabola(get_correlation(surface, x, y - 1), value.x, get_correlation(surface, x, y + 1));
      const float correlation = fmin(value.x + vertex_x.y + vertex_y.y, 1);
      // Fisher z-transform, weighted by overlap: a small overlap has larger chance correlations.
      const float score = atanh(0.998f * correlation) * sqrt(sqrt(value.y));
      if (score <= best.score) continue;
      best.x = (x < FFT_SIZE / 2 ? x : x - FFT_SIZE) + vertex_x.x;
      best.y = (y < FFT_SIZE / 2 ? y : y - FFT_SIZE) + vertex_y.x;
      best.correlation = correlation;
      best.score = score;
    }
    cell_peaks[get_group_id(2) * PEAK_CELL_COUNT + get_group_id(1) * (FFT_SIZE / PEAK_CELL_SIZE) + cell] = best;
  }
}

// One work-group per frame. Selects the MAX_PEAKS best peaks over all rotations, with non-maximum suppression within 3
// pixels.
kernel void select_peaks(global Peak* cell_peaks, int rotation_count, global Peak* restrict peaks) {
  local float2 scratch[MAX_GROUP];
  global Peak* cells = cell_peaks + get_group_id(0) * rotation_count * PEAK_CELL_COUNT;
  Peak selected = {INFINITY, INFINITY};
  for (int peak_index = 0; peak_index < MAX_PEAKS; ++peak_index) {
    float2 best = (float2)(-INFINITY, 0);
    FOR_EACH_IN_GROUP(cell, rotation_count * PEAK_CELL_COUNT) {
      if (fabs(cells[cell].x - selected.x) < 3 && fabs(cells[cell].y - selected.y) < 3) cells[cell].score = -INFINITY;
      if (cells[cell].score > best.x) best = (float2)(cells[cell].score, cell);
    }
    global_barrier();
    best = reduce_argmax(best, scratch);
    selected = cells[(int)best.y];
    global_barrier();
    if (LOCAL_ID == 0) peaks[get_group_id(0) * MAX_PEAKS + peak_index] = selected;
  }
}
