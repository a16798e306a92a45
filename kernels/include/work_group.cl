// Work-group loops, barriers and reductions. Work-groups are one-dimensional, and their size is a power of two up to
// MAX_GROUP, which is 1 on a CPU.

#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_SIZE ((int)get_local_size(0))
#define FOR_EACH_IN_GROUP(index, count) for (int index = LOCAL_ID; index < (count); index += GROUP_SIZE)
#define FOR_EACH_IN_SEGMENT_STRIDED(step, x, width)                             \
  for (int x = (int)get_group_id(0) * ROW_SEGMENT_LENGTH + LOCAL_ID * (step),   \
           end = min(((int)get_group_id(0) + 1) * ROW_SEGMENT_LENGTH, (width)); \
       x < end; x += GROUP_SIZE * (step))
#define FOR_EACH_IN_SEGMENT(x, width) FOR_EACH_IN_SEGMENT_STRIDED(1, x, width)
#define FOR_EACH_VECTOR_IN_SEGMENT(x, width) FOR_EACH_IN_SEGMENT_STRIDED(LANES, x, width)

// PoCL generates much faster loops in kernels without barriers.
#if MAX_GROUP == 1
#define local_barrier()
#define global_barrier()
#define add_local_atomic(pointer, value) (*(pointer) += (value))
#else
#define local_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define global_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define add_local_atomic(pointer, value) atomic_add(pointer, value)
#endif

#if HAS_PTX
enum { SUBGROUP_SIZE = 32 };  // a warp: work-items that reduce by shuffles, without memory

INLINE float reduce_subgroup_sum(float value) {
#pragma unroll
  for (int lane_mask = SUBGROUP_SIZE / 2; lane_mask > 0; lane_mask /= 2) {
    float other;
    asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(lane_mask));
    value += other;
  }
  return value;
}
#else
enum { SUBGROUP_SIZE = 1 };

INLINE float reduce_subgroup_sum(float value) { return value; }
#endif

enum { REDUCTION_BATCH_SIZE = HAS_PTX ? 48 : 8 };
#define REDUCTION_SCRATCH_SIZE(group_size) (REDUCTION_BATCH_SIZE * (((group_size) + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE))
// Size of an array of `count` values that is also the scratch memory of reduce_sum.
#define SIZE_WITH_REDUCTION_SCRATCH(count) \
  ((count) > REDUCTION_SCRATCH_SIZE(MAX_GROUP) ? (count) : REDUCTION_SCRATCH_SIZE(MAX_GROUP))

// Replaces each of `count` values by its sum over the work-group. The order is fixed, so results are bit-reproducible.
INLINE void reduce_sum(float* values, const int count, local float* scratch) {
  const int subgroup_count = GROUP_SIZE / SUBGROUP_SIZE;
#pragma unroll
  for (int first = 0; first < count && MAX_GROUP > 1; first += REDUCTION_BATCH_SIZE) {
    const int remaining_count = count - first;
#pragma unroll
    for (int index = 0; index < REDUCTION_BATCH_SIZE; ++index) {
      if (first + index >= count) continue;
      const float sum = reduce_subgroup_sum(values[first + index]);
      if (LOCAL_ID % SUBGROUP_SIZE == 0) scratch[LOCAL_ID / SUBGROUP_SIZE * REDUCTION_BATCH_SIZE + index] = sum;
    }
    for (int stride = subgroup_count / 2; stride > 0; stride /= 2) {
      local_barrier();
      FOR_EACH_IN_GROUP(scratch_index, stride * REDUCTION_BATCH_SIZE) {
        if (scratch_index % REDUCTION_BATCH_SIZE < remaining_count)
          scratch[scratch_index] += scratch[scratch_index + stride * REDUCTION_BATCH_SIZE];
      }
    }
    local_barrier();
#pragma unroll
    for (int index = 0; index < REDUCTION_BATCH_SIZE; ++index) {
      if (first + index < count) values[first + index] = scratch[index];
    }
    local_barrier();
  }
}

// Returns the sum of `value` over the preceding work-items (x) and over all (y). `scratch` has one element per
// work-item.
INLINE int2 scan_exclusive_sum(int value, local int* scratch) {
  int sum = value;
  scratch[LOCAL_ID] = sum;
  for (int stride = 1; stride < GROUP_SIZE; stride *= 2) {
    local_barrier();
    if (LOCAL_ID >= stride) sum += scratch[LOCAL_ID - stride];
    local_barrier();
    scratch[LOCAL_ID] = sum;
  }
  local_barrier();
  const int total = scratch[GROUP_SIZE - 1];
  local_barrier();
  return (int2)(sum - value, total);
}

// Returns to every work-item the `value` with the largest x; ties go to the smallest y. `scratch` has one element per
// work-item.
INLINE float2 reduce_argmax(float2 value, local float2* scratch) {
  scratch[LOCAL_ID] = value;
  for (int half_size = GROUP_SIZE / 2; half_size > 0; half_size /= 2) {
    local_barrier();
    if (LOCAL_ID < half_size) {
      const float2 candidate = scratch[LOCAL_ID + half_size];
      if (candidate.x > value.x || (candidate.x == value.x && candidate.y < value.y))
        scratch[LOCAL_ID] = value = candidate;
    }
  }
  local_barrier();
  const float2 best = scratch[0];
  local_barrier();
  return best;
}
