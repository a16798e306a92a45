// How many frames are in flight at once.
#pragma once

#include <cstdint>

#include "pipeline/core/image.hpp"
#include "pipeline/core/tuning.hpp"

namespace driftd {

// Everything that the buffer sizes depend on.
struct BufferGeometry {
  FrameFormat raw;
  Shape binned;
  Shape output;

  bool operator==(const BufferGeometry&) const = default;
};

struct DeviceMemory {
  bool is_gpu = false;
  std::uint64_t total_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
};

struct Capacity {
  int batch_size = 1;
  int slot_count = 2;  // in each buffer pool
};

// The capacity that `tuning` requests, reduced to fit the device. Throws std::invalid_argument if one frame does not.
Capacity plan_capacity(const BufferGeometry& geometry, const Tuning& tuning, const DeviceMemory& memory);

}  // namespace driftd
