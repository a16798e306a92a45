// Selection of the strongest extrema, by a histogram of their contrast.

enum { RESPONSE_BIN_COUNT = 1024 };

// Bin 0 is the strongest; each bin spans about 1% in contrast.
INLINE int get_response_bin(uint entry) {
  return clamp((int)(as_uint(16.0f) >> 17) - (int)(entry >> 17), 0, RESPONSE_BIN_COUNT - 1);
}

// One work-group per frame. Lists the `max_keypoints` strongest cells in cell order, and zeroes all cells.
kernel void select_keypoints(global uint* all_cells, int cell_count, int max_keypoints,
                             global uint2* restrict all_selected, global int* restrict keypoint_counts) {
  local int histogram[RESPONSE_BIN_COUNT];
  local int scratch[MAX_GROUP];
  local int threshold_bin, threshold_capacity;
  global uint* cells = all_cells + get_group_id(0) * cell_count;
  global uint2* selected = all_selected + get_group_id(0) * MAX_KEYPOINTS;
  FOR_EACH_IN_GROUP(bin, RESPONSE_BIN_COUNT) histogram[bin] = 0;
  if (LOCAL_ID == 0) {
    threshold_bin = RESPONSE_BIN_COUNT;
    threshold_capacity = 0;
  }
  local_barrier();
  FOR_EACH_IN_GROUP(cell, cell_count) {
    if (cells[cell] != 0) add_local_atomic(&histogram[get_response_bin(cells[cell])], 1);
  }
  local_barrier();

  const int bins_per_item = RESPONSE_BIN_COUNT / GROUP_SIZE;
  int item_total = 0;
  for (int bin = LOCAL_ID * bins_per_item; bin < (LOCAL_ID + 1) * bins_per_item; ++bin) item_total += histogram[bin];
  const int2 prefix_sum = scan_exclusive_sum(item_total, scratch);
  for (int bin = LOCAL_ID * bins_per_item, stronger_count = prefix_sum.x; bin < (LOCAL_ID + 1) * bins_per_item;
       stronger_count += histogram[bin++]) {
    if (stronger_count > max_keypoints || stronger_count + histogram[bin] <= max_keypoints) continue;
    threshold_bin = bin;
    threshold_capacity = max_keypoints - stronger_count;
  }
  local_barrier();

  const int first = LOCAL_ID * divide_round_up(cell_count, GROUP_SIZE);
  const int end = min(first + divide_round_up(cell_count, GROUP_SIZE), cell_count);
  int2 item_counts = 0;  // cells stronger than `threshold_bin` (x), and in it (y)
  for (int cell = first; cell < end; ++cell) {
    if (cells[cell] != 0)
      item_counts +=
          (int2)(get_response_bin(cells[cell]) < threshold_bin, get_response_bin(cells[cell]) == threshold_bin);
  }
  int threshold_rank = scan_exclusive_sum(item_counts.y, scratch).x;
  int output_index = scan_exclusive_sum(item_counts.x, scratch).x + min(threshold_rank, threshold_capacity);
  global_barrier();
  for (int cell = first; cell < end; ++cell) {
    const uint entry = cells[cell];
    cells[cell] = 0;
    if (entry == 0 || get_response_bin(entry) > threshold_bin) continue;
    if (get_response_bin(entry) < threshold_bin || threshold_rank++ < threshold_capacity)
      selected[output_index++] = (uint2)(cell, entry);
  }
  if (LOCAL_ID == 0) keypoint_counts[get_group_id(0)] = min(prefix_sum.y, max_keypoints);
}
