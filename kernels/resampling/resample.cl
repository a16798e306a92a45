// Warps frames onto the reference. An output pixel is invalid if and only if the nearest source pixel is.

// Work-groups: row segments, output rows, entries.
kernel void resample_frames(global const float* restrict frames, int2 size,
                            global const ResampleEntry* restrict entries, int interpolation, int margin,
                            int applies_minus_log, float fill_value, global float* restrict slots) {
  const ResampleEntry entry = entries[get_group_id(2)];
  const Motion motion = entry.motion;
  const int2 output_size = size + 2 * margin;
  const int y = get_group_id(1);
  global const float* image = frames + (size_t)entry.frame_index * size.y * size.x;
  global float* output = slots + ((size_t)entry.slot * output_size.y + y) * output_size.x;
  const bool is_identity =
      motion.xx == 0 && motion.xy == 0 && motion.x == 0 && motion.yx == 0 && motion.yy == 0 && motion.y == 0;
  if (is_identity) interpolation = NEAREST;
  FOR_EACH_VECTOR_IN_SEGMENT(x, output_size.x) {
    floatv values = NAN;
    if (interpolation == CUBIC)
      values = sample_bicubic_lanes(image, size, motion, x - margin, y - margin, make_catmull_rom_filter());
    // Bilinear is also the fallback beside an edge or invalid pixel, where negative weights cannot be renormalised.
    if (any_lane(!(fabs(values) < INFINITY))) {
      float lanes[LANES];
      store_lanes(values, lanes);
      for (int lane = 0; lane < LANES; ++lane) {
        if (isfinite(lanes[lane])) continue;
        const SamplePosition position = transform_pixel(motion, x + lane - margin, y - margin);
        lanes[lane] =
            interpolation == NEAREST ? sample_nearest(image, size, position) : sample_bilinear(image, size, position);
      }
      values = load_lanes(lanes);
    }
    if (applies_minus_log) values = values > 0 ? -log(values) : (floatv)NAN;
    store_in_row(values == values ? values : (floatv)fill_value, output, x, output_size.x);
  }
}
