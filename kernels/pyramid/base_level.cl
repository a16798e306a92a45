INLINE bool is_inside_box(Box box, int x, int y) {
  return x >= box.x && y >= box.y && x < box.x + box.width && y < box.y + box.height;
}

// Work-groups: row segments, rows, frames. Builds pyramid level 0: outliers removed, reduced, and on a log scale set by
// `ranges`. Each pixel of `plane` averages `reduction_factor` x `reduction_factor` pixels of `area`; those outside
// `box` are excluded.
kernel void build_base_level(global const float* restrict frames, int2 size, int first_frame,
                             global const uchar* restrict mask, Box area, Box box, int reduction_factor,
                             global const IntensityRange* restrict ranges, global float* restrict images, Plane plane) {
  const int frame_index = get_group_id(2);
  const int y = get_group_id(1);
  global const float* image = frames + (size_t)(first_frame + frame_index) * size.y * size.x;
  global float* output = GET_IMAGE(images, plane, frame_index) + y * plane.width;
  const IntensityRange range = ranges[frame_index];
  const float input_scale = 1 / (range.low + range.pedestal);
  const float log_scale = 1 / log2((range.high + range.pedestal) * input_scale);
  FOR_EACH_IN_SEGMENT(x, plane.width) {
    float sum = 0;
    int valid_count = 0;
    for (int row = area.y + y * reduction_factor; row < area.y + (y + 1) * reduction_factor; ++row) {
      for (int column = area.x + x * reduction_factor; column < area.x + (x + 1) * reduction_factor; ++column) {
        const int pixel_index = row * size.x + column;
        const float pixel = image[pixel_index];
        const bool is_included = mask[pixel_index] && is_inside_box(box, column, row);
        const float value = is_included ? filter_pixel(pixel, image, size, column, row, range) : NAN;
        sum += isnan(value) ? 0 : value;
        valid_count += !isnan(value);
      }
    }
    output[x] = valid_count == 0 ? NAN : clamp((sum / valid_count + range.pedestal) * input_scale, 0.25f, 1e9f);
  }
  // A separate loop, so that a CPU computes the logarithms with SIMD.
  global_barrier();
  FOR_EACH_VECTOR_IN_SEGMENT(x, plane.width)
  store_in_row(log2(load_lanes(output + x)) * log_scale, output, x, plane.width);
}
