// Brute-force nearest-neighbour matching of a frame's descriptors to the reference's, with Lowe's ratio test.

#define MAX_DISTANCE_RATIO 0.8f  // of the nearest descriptor to the second nearest
enum { DESCRIPTOR_VECTOR_COUNT = DESCRIPTOR_BYTES / 16 };

#if HAS_PTX
INLINE uint accumulate_byte_dot(uint a, uint b, uint sum) {
  asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
}

INLINE int compute_descriptor_dot(const uint4* a, const uint4* b) {
  uint4 sum = 0;
#pragma unroll
  for (int vector_index = 0; vector_index < DESCRIPTOR_VECTOR_COUNT; ++vector_index) {
    const uint4 other = b[vector_index];
    sum = (uint4)(accumulate_byte_dot(a[vector_index].x, other.x, sum.x),
                  accumulate_byte_dot(a[vector_index].y, other.y, sum.y),
                  accumulate_byte_dot(a[vector_index].z, other.z, sum.z),
                  accumulate_byte_dot(a[vector_index].w, other.w, sum.w));
  }
  return sum.x + sum.y + sum.z + sum.w;
}
#else
INLINE int compute_descriptor_dot(const uint4* a, const uint4* b) {
  int16 sum = 0;
#pragma unroll
  for (int vector_index = 0; vector_index < DESCRIPTOR_VECTOR_COUNT; ++vector_index)
    sum += convert_int16(as_uchar16(a[vector_index])) * convert_int16(as_uchar16(b[vector_index]));
  const int8 sum_8 = sum.lo + sum.hi;
  const int4 sum_4 = sum_8.lo + sum_8.hi;
  return sum_4.x + sum_4.y + sum_4.z + sum_4.w;
}
#endif

typedef struct {
  int nearest_distance, second_distance;  // squared distances
  int nearest_index;
} Neighbours;

INLINE Neighbours merge_neighbours(Neighbours a, Neighbours b) {
  const Neighbours merged = {
      min(a.nearest_distance, b.nearest_distance),
      min(min(a.second_distance, b.second_distance), max(a.nearest_distance, b.nearest_distance)),
      b.nearest_distance < a.nearest_distance ? b.nearest_index : a.nearest_index};
  return merged;
}

INLINE void load_descriptor(global const uint4* descriptors, int slot, uint4* descriptor) {
#pragma unroll
  for (int vector_index = 0; vector_index < DESCRIPTOR_VECTOR_COUNT; ++vector_index)
    descriptor[vector_index] = descriptors[slot * DESCRIPTOR_VECTOR_COUNT + vector_index];
}

// Work-groups: blocks of MATCH_QUERIES_PER_GROUP keypoints, frames starting at `first_frame`. The reference keypoints
// are partitioned among the work-items.
kernel void match_keypoints(global const Keypoint* restrict keypoints, global const uint4* restrict descriptors,
                            global const int* restrict keypoint_counts, int first_frame,
                            global const Keypoint* restrict reference_keypoints,
                            global const uint4* restrict reference_descriptors,
                            global const int* restrict reference_count, global Match* restrict matches) {
  local Neighbours partial_results[MAX_GROUP + MATCH_QUERIES_PER_GROUP];
  const int frame_index = first_frame + get_group_id(1);
  const int query_count =
      min(MATCH_QUERIES_PER_GROUP, keypoint_counts[frame_index] - (int)get_group_id(0) * MATCH_QUERIES_PER_GROUP);
  const int first_slot = frame_index * MAX_KEYPOINTS + get_group_id(0) * MATCH_QUERIES_PER_GROUP;
  const int candidate_count = *reference_count;
  const int partition_count = divide_round_up(GROUP_SIZE, MATCH_QUERIES_PER_GROUP);
  // No early return: after a conditional barrier, PoCL makes every work-item take the branch of the first.
  FOR_EACH_IN_GROUP(index, query_count > 0 ? partition_count * MATCH_QUERIES_PER_GROUP : 0) {
    const int slot = first_slot + min(index % MATCH_QUERIES_PER_GROUP, query_count - 1);
    uint4 descriptor[DESCRIPTOR_VECTOR_COUNT];
    load_descriptor(descriptors, slot, descriptor);
    const int squared_norm = keypoints[slot].squared_norm;
    Neighbours neighbours = {INT_MAX, INT_MAX, 0};
    for (int candidate_index = index / MATCH_QUERIES_PER_GROUP; candidate_index < candidate_count;
         candidate_index += partition_count) {
      uint4 candidate[DESCRIPTOR_VECTOR_COUNT];
      load_descriptor(reference_descriptors, candidate_index, candidate);
      const Neighbours neighbour = {squared_norm + reference_keypoints[candidate_index].squared_norm -
                                        2 * compute_descriptor_dot(descriptor, candidate),
                                    INT_MAX, candidate_index};
      neighbours = merge_neighbours(neighbours, neighbour);
    }
    partial_results[index] = neighbours;
  }
  local_barrier();
  FOR_EACH_IN_GROUP(query, query_count) {
    Neighbours neighbours = partial_results[query];
    for (int partition = 1; partition < partition_count; ++partition)
      neighbours = merge_neighbours(neighbours, partial_results[partition * MATCH_QUERIES_PER_GROUP + query]);
    Match match = {NAN, NAN, keypoints[first_slot + query].x, keypoints[first_slot + query].y};
    if (candidate_count > 1 &&
        neighbours.nearest_distance < MAX_DISTANCE_RATIO * MAX_DISTANCE_RATIO * neighbours.second_distance) {
      match.reference_x = reference_keypoints[neighbours.nearest_index].x;
      match.reference_y = reference_keypoints[neighbours.nearest_index].y;
    }
    matches[first_slot + query] = match;
  }
}
