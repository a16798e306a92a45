#pragma once

#include <memory>

#include "pipeline/opencl/device_context.hpp"

namespace driftd {

// Unnormalised, in-place 2-D Fourier transforms of square complex planes, on the compute queue.
class Fft {
 public:
  enum class Direction { forward = -1, inverse = 1 };

  Fft(DeviceContext& device, int side, int max_plane_count);
  ~Fft();
  Fft(const Fft&) = delete;
  Fft& operator=(const Fft&) = delete;

  // Transforms the first `plane_count` planes.
  void run(Direction direction, const Buffer<cl_float2>& planes, int plane_count);

 private:
  struct Plan;

  DeviceContext& device_;
  std::unique_ptr<Plan> plan_;
};

}  // namespace driftd
