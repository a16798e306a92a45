// Work-groups: segments.
kernel void copy_words(global const uint* restrict source, int word_count, global uint* restrict destination) {
  FOR_EACH_IN_SEGMENT(index, word_count) destination[index] = source[index];
}
