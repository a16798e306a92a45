#pragma once

#include <array>

namespace driftd {

// Affects speed and memory only: no value changes a result beyond rounding. 0 selects by device and frame size.
struct Tuning {
  static constexpr int max_batch_size = 256;
  static constexpr int max_pool_mib = 1 << 20;
  static constexpr int max_group_size = 256;  // keeps every kernel within 16 KiB of local memory
  static constexpr std::array vector_widths{0, 1, 4, 8, 16};
  static constexpr int max_thread_count = 64;

  int batch_size = 0;           // maximum number of frames in one launch
  int pool_mib = 0;             // pinned host memory of the input and output buffer pools
  int group_size = 0;           // maximum work-group size; a power of two
  int vector_width = 0;         // pixels per work-item
  int upload_thread_count = 0;  // threads that copy frames into pinned memory
};

}  // namespace driftd
