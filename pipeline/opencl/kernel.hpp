// Typed declarations of device buffers and kernels.
#pragma once

#include "kernels/include/records.h"
#include "pipeline/core/image.hpp"
#include "pipeline/core/tuning.hpp"
#include "pipeline/opencl/opencl.hpp"

namespace driftd {

template <class Element>
struct Buffer : cl::Buffer {};

// Declared once for each kernel, with the host types of its parameters. DeviceContext::launch accepts only those.
template <class... Parameters>
struct Kernel {
  const char* name;
  int group_size = Tuning::max_group_size;  // preferred on a GPU; the device and the tuning may lower it
};

// The number of work-groups of a launch.
struct GroupCount {
  int x = 1;
  int y = 1;
  int z = 1;
};

// One work-group for each segment of each row of each frame.
inline GroupCount get_row_groups(Shape shape, int frame_count) {
  return {divide_round_up(shape.column_count, records::ROW_SEGMENT_LENGTH), shape.row_count, frame_count};
}

inline cl_int2 to_int2(Shape shape) { return {{shape.column_count, shape.row_count}}; }

}  // namespace driftd
