// Least squares for the four nested motion models. Each frees a longer prefix of the six parameters, so one Cholesky
// factorisation serves all. The parameters are ordered as in Pose, in pixels of RMS displacement over the field.

enum { PARAMETER_COUNT = 6 };

INLINE int count_parameters(int model) { return model == AFFINE ? PARAMETER_COUNT : model + 2; }

// The displacement per unit of `parameter` is term 0 + term 1 * x + term 2 * y, with x and y in field radii.
// `anisotropy` scales how a rotation or shear couples y into x, and x into y; it is (1, 1) for square pixels.
INLINE float2 get_jacobian_term(int parameter, int term, float2 anisotropy) {
  const float2 table[PARAMETER_COUNT][3] = {{(float2)(1, 0), 0, 0},
                                            {(float2)(0, 1), 0, 0},
                                            {0, (float2)(0, anisotropy.y), (float2)(-anisotropy.x, 0)},
                                            {0, (float2)(1, 0), (float2)(0, 1)},
                                            {0, (float2)(1, 0), (float2)(0, -1)},
                                            {0, (float2)(0, anisotropy.y), (float2)(anisotropy.x, 0)}};
  return table[parameter][term];
}

INLINE float2 evaluate_displacement(const float* parameters, float2 point, float2 anisotropy) {
  const float2 swapped_point = anisotropy * point.yx;
  return (float2)(parameters[0] + (parameters[3] + parameters[4]) * point.x +
                      (parameters[5] - parameters[2]) * swapped_point.x,
                  parameters[1] + (parameters[5] + parameters[2]) * swapped_point.y +
                      (parameters[3] - parameters[4]) * point.y);
}

INLINE float compute_squared_distance(const float* parameters, const float* other_parameters) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < PARAMETER_COUNT; ++i)
    sum += (parameters[i] - other_parameters[i]) * (parameters[i] - other_parameters[i]);
  return sum;
}

typedef struct {
  float2 anisotropy;
  float normal_matrix[PARAMETER_COUNT][PARAMETER_COUNT];
  float inverse_cholesky[PARAMETER_COUNT][PARAMETER_COUNT];  // inverse of the normal matrix's Cholesky factor
  float whitened_rhs[PARAMETER_COUNT];  // `inverse_cholesky` times the right-hand side: independent terms
  int solvable_count;                   // number of leading parameters that the data determine
} NestedSystem;

// `moments` holds the sums of the tiles' Hessians times 1, x, y, xx, xy and yy.
INLINE void factorise_normal_matrix(NestedSystem* system, const float* moments) {
  float lower[PARAMETER_COUNT][PARAMETER_COUNT];
  system->solvable_count = PARAMETER_COUNT;
#pragma unroll
  for (int i = 0; i < PARAMETER_COUNT; ++i) {
#pragma unroll
    for (int j = 0; j <= i; ++j) {
      float sum = 0;
#pragma unroll
      for (int term = 0; term < 9; ++term) {
        const int a = term / 3;
        const int b = term % 3;
        if ((a == 0) != (i < 2) || (b == 0) != (j < 2)) continue;
        sum += compute_dot(get_jacobian_term(i, a, system->anisotropy),
                           multiply_matrix_vector(load_matrix(moments + 3 * (a * b == 0 ? a + b : a + b + 1)),
                                                  get_jacobian_term(j, b, system->anisotropy)));
      }
      system->normal_matrix[i][j] = system->normal_matrix[j][i] = sum;
#pragma unroll
      for (int k = 0; k < j; ++k) sum -= lower[i][k] * lower[j][k];
      if (j == i && !(sum > 1e-5f * fabs(system->normal_matrix[i][i])))
        system->solvable_count = min(system->solvable_count, i);
      lower[i][j] = j < i ? sum * system->inverse_cholesky[j][j] : 0;
      if (j == i) system->inverse_cholesky[i][i] = i < system->solvable_count ? rsqrt(sum) : 0;
    }
#pragma unroll
    for (int j = 0; j < i; ++j) {
      float sum = 0;
#pragma unroll
      for (int k = j; k < i; ++k) sum -= lower[i][k] * system->inverse_cholesky[k][j];
      system->inverse_cholesky[i][j] = sum * system->inverse_cholesky[i][i];
    }
  }
}

// `gradient_moments` holds the sums of the tiles' cost gradients times 1, x and y, evaluated at `parameters`.
INLINE void set_right_hand_side(NestedSystem* system, const float* gradient_moments, const float* parameters) {
  float rhs[PARAMETER_COUNT];
#pragma unroll
  for (int i = 0; i < PARAMETER_COUNT; ++i) {
    rhs[i] = compute_dot(get_jacobian_term(i, 0, system->anisotropy), load_vector(gradient_moments)) +
             compute_dot(get_jacobian_term(i, 1, system->anisotropy), load_vector(gradient_moments + 2)) +
             compute_dot(get_jacobian_term(i, 2, system->anisotropy), load_vector(gradient_moments + 4));
    system->whitened_rhs[i] = 0;
#pragma unroll
    for (int j = 0; j < PARAMETER_COUNT; ++j) rhs[i] += system->normal_matrix[i][j] * parameters[j];
#pragma unroll
    for (int j = 0; j <= i; ++j) system->whitened_rhs[i] += system->inverse_cholesky[i][j] * rhs[j];
  }
}

// Sets the `parameters` of `model`, and the others to 0. Returns their summed variance for errors of unit variance.
INLINE float solve_model(const NestedSystem* system, int model, float* parameters) {
  float variance = count_parameters(model) <= system->solvable_count ? 0 : INFINITY;
#pragma unroll
  for (int i = 0; i < PARAMETER_COUNT; ++i) {
    parameters[i] = 0;
#pragma unroll
    for (int j = i; j < PARAMETER_COUNT; ++j) {
      if (j >= count_parameters(model)) continue;
      parameters[i] += system->inverse_cholesky[j][i] * system->whitened_rhs[j];
      variance += system->inverse_cholesky[j][i] * system->inverse_cholesky[j][i];
    }
  }
  return variance;
}

// Chi-squared test of `count` parameters starting at `first`. The threshold is high because the errors of adjacent
// tiles are correlated, and lower if omitting the parameters would cost more than 0.4 pixels of level 0.
INLINE bool are_parameters_significant(const NestedSystem* system, int first, int count, float error_variance,
                                       float pixel_size) {
  float chi_squared = 0;
  float squared_displacement = 0;
  for (int i = first; i < first + count; ++i) {
    chi_squared += system->whitened_rhs[i] * system->whitened_rhs[i];
    squared_displacement += system->whitened_rhs[i] * system->whitened_rhs[i] * system->inverse_cholesky[i][i] *
                            system->inverse_cholesky[i][i];
  }
  return chi_squared > ((pixel_size * sqrt(squared_displacement) > 0.4f ? 12 : 32) + 4 * count) * error_variance;
}

INLINE int select_simplest_model(const NestedSystem* system, float error_variance, float pixel_size) {
  if (are_parameters_significant(system, 4, 2, error_variance, pixel_size)) return AFFINE;
  if (are_parameters_significant(system, 3, 1, error_variance, pixel_size)) return SIMILARITY;
  return are_parameters_significant(system, 2, 1, error_variance, pixel_size) ? RIGID : TRANSLATION;
}
