// Work-groups: row segments, rows. Warps `image` by `motion` and adds it to the running `mean`. `sample_counts` holds
// the number of valid samples of each pixel.
kernel void add_to_mean(global const float* restrict image, int2 size, Motion motion, int is_first,
                        global float* restrict mean, global float* restrict sample_counts) {
  const int y = get_group_id(1);
  FOR_EACH_IN_SEGMENT(x, size.x) {
    const int pixel_index = y * size.x + x;
    const float bicubic_value = sample_bicubic(image, size, transform_pixel(motion, x, y), make_catmull_rom_filter());
    const float value =
        isfinite(bicubic_value) ? bicubic_value : sample_bilinear(image, size, transform_pixel(motion, x, y));
    const float sample_count = (is_first ? 0 : sample_counts[pixel_index]) + isfinite(value);
    sample_counts[pixel_index] = sample_count;
    if (sample_count == 0) {
      mean[pixel_index] = NAN;
    } else if (isfinite(value)) {
      mean[pixel_index] = sample_count == 1 ? value : mean[pixel_index] + (value - mean[pixel_index]) / sample_count;
    }
  }
}
