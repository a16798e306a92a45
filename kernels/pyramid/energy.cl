// Work-groups: ENERGY_GROUP_COUNT, levels, frames. Each work-group sums its own subset of the samples.
kernel void measure_energy(global const float* restrict images, global const float* restrict bands, Levels levels,
                           global const IntensityRange* restrict ranges, global Energy* restrict energies) {
  enum { SAMPLES_PER_GROUP = 1024 };
  local float scratch[REDUCTION_SCRATCH_SIZE(MAX_GROUP)];
  const int level = get_group_id(1);
  const Plane plane = levels.level[level].plane;
  global const float* image = GET_IMAGE(images, plane, get_group_id(2));
  global const float* band = GET_IMAGE(bands, plane, get_group_id(2));
  const int first_sample = get_group_id(0) * SAMPLES_PER_GROUP;
  float sums[4] = {0, 0, 0, 0};
  FOR_EACH_IN_GROUP(index, min(SAMPLES_PER_GROUP, max(plane.width - 2, 0) * max(plane.height - 2, 0) - first_sample)) {
    const int2 point = 1 + get_quasirandom_point(first_sample + index, plane.width - 2, plane.height - 2);
    const int pixel_index = point.y * plane.width + point.x;
    const float value = band[pixel_index];
    float second_difference = NAN;
    if (level == 0) {
      // Immerkaer's noise estimator: second differences along both axes suppress the image, and preserve the variance
      // of white noise.
      const float3 column = vload3(0, image + pixel_index - plane.width - 1) - 2 * vload3(0, image + pixel_index - 1) +
                            vload3(0, image + pixel_index + plane.width - 1);
      second_difference = (column.x - 2 * column.y + column.z) / 6;
    }
    if (isnan(value)) continue;
    sums[0] += value * value;
    sums[1] += 1;
    if (isnan(second_difference)) continue;
    sums[2] += second_difference * second_difference;
    sums[3] += 1;
  }
  reduce_sum(sums, 4, scratch);
  const IntensityRange range = ranges[get_group_id(2)];
  const Energy energy = {sums[0], sums[1], sums[2], sums[3], range.high - range.low};
  if (LOCAL_ID == 0) energies[(get_group_id(2) * MAX_LEVELS + level) * ENERGY_GROUP_COUNT + get_group_id(0)] = energy;
}
