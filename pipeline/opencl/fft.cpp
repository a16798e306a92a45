#include "pipeline/opencl/fft.hpp"

#include <string>

#define VKFFT_BACKEND 3  // OpenCL
#include <vkFFT.h>

namespace driftd {
namespace {

void require_success(VkFFTResult result) {
  if (result == VKFFT_SUCCESS) return;
  throw DeviceError(DeviceError::Cause::compilation, "VkFFT gave status " + std::to_string(result));
}

}  // namespace

// VkFFT keeps pointers to all of these.
struct Fft::Plan {
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  std::uint64_t byte_count;
  cl_mem planes = nullptr;
  VkFFTApplication application{};
};

Fft::Fft(DeviceContext& device, int side, int max_plane_count)
    : device_(device),
      plan_(new Plan{device.get_device()(), device.get_context()(), device.get_compute_queue()(),
                     sizeof(cl_float2) * side * side * max_plane_count}) {
  VkFFTConfiguration configuration{};
  configuration.FFTdim = 2;
  configuration.size[0] = side;
  configuration.size[1] = side;
  configuration.numberBatches = max_plane_count;
  configuration.device = &plan_->device;
  configuration.context = &plan_->context;
  configuration.bufferSize = &plan_->byte_count;
  configuration.useLUT = 1;  // computed twiddle factors are slow on a CPU and imprecise on a GPU
  require_success(initializeVkFFT(&plan_->application, configuration));
}

Fft::~Fft() { deleteVkFFT(&plan_->application); }

void Fft::run(Direction direction, const Buffer<cl_float2>& planes, int plane_count) {
  plan_->planes = planes();
  // After planning, `numberBatches` sets only the size of the launches.
  plan_->application.configuration.numberBatches = plane_count;
  VkFFTLaunchParams parameters{};
  parameters.commandQueue = &plan_->queue;
  parameters.buffer = &plan_->planes;
  device_.launch_external(
      "fft", [&] { require_success(VkFFTAppend(&plan_->application, static_cast<int>(direction), &parameters)); });
}

}  // namespace driftd
