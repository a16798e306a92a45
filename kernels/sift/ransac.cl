// RANSAC, then iteratively reweighted least squares. A pair is a point (x, y) relative to the image centre, and its
// displacement (u, v).

#define INLIER_RADIUS 2.0f

// Weighted first and second moments of the pairs, and the number of pairs with a positive weight.
enum {
  MOMENT_WEIGHT,
  MOMENT_X,
  MOMENT_Y,
  MOMENT_U,
  MOMENT_V,
  MOMENT_XX,
  MOMENT_XY,
  MOMENT_YY,
  MOMENT_XU,
  MOMENT_XV,
  MOMENT_YU,
  MOMENT_YV,
  MOMENT_INLIERS,
  MOMENT_COUNT
};

INLINE void accumulate_pair(float* moments, float4 pair, float weight) {
  const float terms[MOMENT_INLIERS] = {1,
                                       pair.x,
                                       pair.y,
                                       pair.z,
                                       pair.w,
                                       pair.x * pair.x,
                                       pair.x * pair.y,
                                       pair.y * pair.y,
                                       pair.x * pair.z,
                                       pair.x * pair.w,
                                       pair.y * pair.z,
                                       pair.y * pair.w};
#pragma unroll
  for (int term = 0; term < MOMENT_INLIERS; ++term) moments[term] += weight * terms[term];
  moments[MOMENT_INLIERS] += weight > 0;
}

INLINE Motion fit_least_squares(int model, const float* moments) {
  const float inverse_weight = 1 / moments[MOMENT_WEIGHT];
  const float4 mean =
      inverse_weight * (float4)(moments[MOMENT_X], moments[MOMENT_Y], moments[MOMENT_U], moments[MOMENT_V]);
  const float xx = inverse_weight * moments[MOMENT_XX] - mean.x * mean.x;
  const float xy = inverse_weight * moments[MOMENT_XY] - mean.x * mean.y;
  const float yy = inverse_weight * moments[MOMENT_YY] - mean.y * mean.y;
  const float2 covariance_x = inverse_weight * (float2)(moments[MOMENT_XU], moments[MOMENT_XV]) - mean.x * mean.zw;
  const float2 covariance_y = inverse_weight * (float2)(moments[MOMENT_YU], moments[MOMENT_YV]) - mean.y * mean.zw;
  float2 derivative_x = 0;  // of the displacement
  float2 derivative_y = 0;
  if (model == AFFINE) {
    derivative_x = (covariance_x * yy - covariance_y * xy) / (xx * yy - xy * xy);
    derivative_y = (covariance_y * xx - covariance_x * xy) / (xx * yy - xy * xy);
  } else if (model != TRANSLATION) {
    derivative_x = (float2)(covariance_x.x + covariance_y.y, covariance_x.y - covariance_y.x) / (xx + yy);
    if (model == RIGID) derivative_x = normalize(derivative_x + (float2)(1, 0)) - (float2)(1, 0);
    derivative_y = (float2)(-derivative_x.y, derivative_x.x);
  }
  const float2 shift = mean.zw - derivative_x * mean.x - derivative_y * mean.y;
  const Motion motion = {derivative_x.x, derivative_y.x, shift.x, derivative_x.y, derivative_y.y, shift.y};
  return motion;
}

// Rejects degenerate motions: many keypoints may match the same one, which fits a motion that collapses the image.
INLINE bool is_plausible_motion(Motion motion) {
  const float scale = length((float2)(2 + motion.xx + motion.yy, motion.yx - motion.xy)) / 2;
  const float skew = length((float2)(motion.xx - motion.yy, motion.yx + motion.xy)) / 2;
  return scale > 0.4f && scale < 2.5f && skew < 0.25f * scale;
}

INLINE float compute_tukey_weight(Motion motion, float4 pair) {
  const float2 residual = compute_displacement(motion, pair.xy) - pair.zw;
  const float tukey_root =
      1 - (residual.x * residual.x + residual.y * residual.y) * (1 / (INLIER_RADIUS * INLIER_RADIUS));
  return tukey_root > 0 ? tukey_root * tukey_root : 0;
}

// Fits a minimal sample, which is a deterministic function of `hypothesis_index`.
INLINE Motion generate_hypothesis(int model, int hypothesis_index, local const float4* pairs, int pair_count) {
  float moments[MOMENT_COUNT] = {0};
  const int sample_size = model == TRANSLATION ? 1 : model == AFFINE ? 3 : 2;
  for (int index = 0; index < sample_size; ++index)
    accumulate_pair(moments, pairs[hash_uint(3 * hypothesis_index + index + 1) % pair_count], 1);
  return fit_least_squares(model, moments);
}

INLINE float4 match_to_pair(Match match, float2 centre) {
  return (float4)(match.reference_x - centre.x, match.reference_y - centre.y, match.x - match.reference_x,
                  match.y - match.reference_y);
}

// Stream compaction in keypoint order, omitting the inliers of `excluded_motion`. Returns the pair count.
INLINE int gather_pairs(global const Match* matches, int keypoint_count, float2 centre, Motion excluded_motion,
                        local float4* pairs, local int* scratch) {
  const int first = LOCAL_ID * divide_round_up(keypoint_count, GROUP_SIZE);
  const int end = min(first + divide_round_up(keypoint_count, GROUP_SIZE), keypoint_count);
  int2 prefix_sum = 0;
  for (int is_store_pass = 0; is_store_pass < 2; ++is_store_pass) {
    for (int index = first; index < end; ++index) {
      const float4 pair = match_to_pair(matches[index], centre);
      const bool is_kept = !isnan(pair.x) && compute_tukey_weight(excluded_motion, pair) == 0;
      if (is_store_pass && is_kept) pairs[prefix_sum.x] = pair;
      prefix_sum.x += is_kept;
    }
    if (!is_store_pass) prefix_sum = scan_exclusive_sum(prefix_sum.x, scratch);
  }
  local_barrier();
  return prefix_sum.y;
}

// Returns the score (x) and index (y) of the best hypothesis.
INLINE float2 find_best_hypothesis(int model, local const float4* pairs, int pair_count, local float2* scratch) {
  float2 best = (float2)(0, -1);
  FOR_EACH_IN_GROUP(hypothesis_index, pair_count == 0 ? 0 : model == TRANSLATION ? 64 : 128) {
    const Motion motion = generate_hypothesis(model, hypothesis_index, pairs, pair_count);
    if (!is_plausible_motion(motion)) continue;
    float score = 0;
    // About a hundred pairs suffice to score a hypothesis.
    for (int index = 0; index < pair_count; index += 1 + pair_count / 192)
      score += compute_tukey_weight(motion, pairs[index]);
    if (score > best.x) best = (float2)(score, hypothesis_index);
  }
  return reduce_argmax(best, scratch);
}

// Work-groups: consensuses, frames starting at `first_frame`.
kernel void find_consensus(global const Match* restrict matches, global const int* restrict keypoint_counts,
                           int first_frame, float2 centre, global Consensus* restrict consensuses) {
  local float4 pairs[MAX_KEYPOINTS];
  local float sum_scratch[REDUCTION_SCRATCH_SIZE(SMALL_GROUP_SIZE)];
  local float2 argmax_scratch[SMALL_GROUP_SIZE];
  local int scan_scratch[SMALL_GROUP_SIZE];
  const int frame_index = first_frame + get_group_id(1);
  const bool is_second_translation = get_group_id(0) == SECOND_TRANSLATION;
  const int model = is_second_translation ? TRANSLATION : get_group_id(0);
  Motion best_motion = {0, 0, INFINITY, 0, 0, INFINITY};
  float2 best;
  int pair_count;
  for (int iteration = 0; iteration <= is_second_translation; ++iteration) {
    pair_count = gather_pairs(matches + frame_index * MAX_KEYPOINTS, keypoint_counts[frame_index], centre, best_motion,
                              pairs, scan_scratch);
    best = find_best_hypothesis(model, pairs, pair_count, argmax_scratch);
    if (best.x > 0) best_motion = generate_hypothesis(model, (int)best.y, pairs, pair_count);
  }

  Consensus consensus = {{0, 0, 0, 0, 0, 0}, 0, keypoint_counts[frame_index], pair_count, 0};
  Motion motion = best.x > 0 ? best_motion : consensus.motion;
  for (int iteration = 0; iteration < 3; ++iteration) {
    float moments[MOMENT_COUNT] = {0};
    FOR_EACH_IN_GROUP(index, pair_count)
    accumulate_pair(moments, pairs[index], compute_tukey_weight(motion, pairs[index]));
    reduce_sum(moments, MOMENT_COUNT, sum_scratch);
    const Motion fitted = fit_least_squares(model, moments);
    if (best.x == 0 || !is_plausible_motion(fitted)) continue;
    motion = fitted;
    consensus.score = moments[MOMENT_WEIGHT];
    consensus.inlier_count = (int)moments[MOMENT_INLIERS];
  }
  const float2 origin = compute_displacement(motion, -centre);
  motion.x = origin.x;
  motion.y = origin.y;
  consensus.motion = motion;
  if (LOCAL_ID == 0) consensuses[get_group_id(1) * CONSENSUS_COUNT + get_group_id(0)] = consensus;
}
