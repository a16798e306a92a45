// Addressing and bounds-checked loads of images.

#define GET_IMAGE(buffer, plane, frame_index) ((buffer) + (size_t)(frame_index) * (plane).stride + (plane).offset)
#define GET_PLANE_SIZE(plane) ((int2)((plane).width, (plane).height))

INLINE int divide_round_up(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

INLINE float load_pixel_or_nan(global const float* image, int2 size, int x, int y) {
  return x >= 0 && y >= 0 && x < size.x && y < size.y ? image[y * size.x + x] : NAN;
}

INLINE floatv load_lanes_or_nan(global const float* image, int2 size, int x, int y) {
  if (x >= 0 && y >= 0 && x + LANES <= size.x && y < size.y) return load_lanes(image + y * size.x + x);
  float lanes[LANES];
  for (int lane = 0; lane < LANES; ++lane) lanes[lane] = load_pixel_or_nan(image, size, x + lane, y);
  return load_lanes(lanes);
}
