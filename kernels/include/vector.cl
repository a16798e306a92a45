// `floatv` holds LANES adjacent pixels: one on a GPU, a full SIMD register on a CPU.

#define CONCATENATE_TOKENS(a, b) a##b
#define CONCATENATE(a, b) CONCATENATE_TOKENS(a, b)

#if LANES == 1
typedef float floatv;
typedef int intv;
#define load_lanes(pointer) (*(pointer))
#define store_lanes(value, pointer) (*(pointer) = (value))
#define any_lane(condition) (condition)
#else
typedef CONCATENATE(float, LANES) floatv;
typedef CONCATENATE(int, LANES) intv;
#define load_lanes(pointer) CONCATENATE(vload, LANES)(0, pointer)
#define store_lanes(value, pointer) CONCATENATE(vstore, LANES)(value, 0, pointer)
#define any_lane(condition) any(condition)
#endif

#define INLINE static inline __attribute__((always_inline))

INLINE floatv get_lane_indices(void) {
  const float indices[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_lanes(indices);
}

INLINE float sum_lanes(floatv value) {
  float lanes[LANES];
  store_lanes(value, lanes);
  float sum = 0;
  for (int lane = 0; lane < LANES; ++lane) sum += lanes[lane];
  return sum;
}

// Stores `value` at `row[x]`, except for the lanes at or beyond column `width`.
INLINE void store_in_row(floatv value, global float* row, int x, int width) {
  if (x + LANES <= width) {
    store_lanes(value, row + x);
    return;
  }
  float lanes[LANES];
  store_lanes(value, lanes);
  for (int lane = 0; x + lane < width; ++lane) row[x + lane] = lanes[lane];
}

// Decimates by 2: of the lanes before column `width`, the one at column 2 i goes to `row[i]`.
INLINE void store_even_columns(floatv value, global float* row, int x, int width) {
  float lanes[LANES];
  store_lanes(value, lanes);
  for (int lane = x % 2; lane < LANES; lane += 2) {
    if (x + lane < width) row[(x + lane) / 2] = lanes[lane];
  }
}
