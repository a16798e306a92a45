// Deterministic pseudo-random and quasi-random numbers.

INLINE uint hash_uint(uint value) {
  value = (value ^ (value >> 16)) * 0x7feb352dU;
  value = (value ^ (value >> 15)) * 0x846ca68bU;
  return value ^ (value >> 16);
}

// The R2 low-discrepancy sequence: uniform coverage that cannot alias with a lattice.
INLINE int2 get_quasirandom_point(int index, int width, int height) {
  const uint2 fraction = ((uint2)(0xc13fa9a9U, 0x91e10da5U) * (uint)index + 0x80000000U) >> 16;
  return convert_int2(fraction * (uint2)(width, height) >> 16);
}
