// Small vectors, symmetric 2 x 2 matrices and complex numbers.

INLINE void accumulate_float2(float* sums, float2 value) {
  sums[0] += value.x;
  sums[1] += value.y;
}

INLINE void accumulate_float3(float* sums, float3 value) {
  accumulate_float2(sums, value.xy);
  sums[2] += value.z;
}

// A symmetric 2 x 2 matrix is a float3 of xx, xy, yy.
INLINE float3 load_matrix(const float* values) { return (float3)(values[0], values[1], values[2]); }
INLINE float2 load_vector(const float* values) { return (float2)(values[0], values[1]); }
INLINE float2 multiply_matrix_vector(float3 matrix, float2 vector) {
  return matrix.xy * vector.x + matrix.yz * vector.y;
}
INLINE float compute_determinant(float3 matrix) { return matrix.x * matrix.z - matrix.y * matrix.y; }
INLINE float3 invert_matrix(float3 matrix) {
  return (float3)(matrix.z, -matrix.y, matrix.x) / compute_determinant(matrix);
}
INLINE bool is_positive_definite(float3 matrix) {
  return matrix.x > 0 && compute_determinant(matrix) > 1e-6f * matrix.x * matrix.z;
}
INLINE float compute_dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }

// A complex number is a float2. These return a * conj(b) and a + i b.
INLINE float2 multiply_conjugate(float2 a, float2 b) { return (float2)(a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y); }
INLINE float2 add_times_i(float2 a, float2 b) { return (float2)(a.x - b.y, a.y + b.x); }
