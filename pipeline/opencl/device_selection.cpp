#include "pipeline/opencl/device_selection.hpp"

#include <format>
#include <tuple>

#include "pipeline/core/strings.hpp"
#include "pipeline/opencl/opencl.hpp"

namespace driftd {
namespace {

constexpr std::string_view driver_advice =
    "For a GPU, install its OpenCL driver (NVIDIA: nvidia-opencl-icd; in a container, /etc/OpenCL/vendors/nvidia.icd "
    "must hold the line libnvidia-opencl.so.1). To run on the CPU, install pocl-opencl-icd.";

bool matches_selector(const DeviceInfo& device, const std::string& selector) {
  if (selector == "auto") return true;
  if (selector == "gpu" || selector == "cpu") return device.is_gpu == (selector == "gpu");
  // "4090" is part of a name, but "1" must not select an H100.
  const bool is_index = selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string::npos;
  return is_index ? selector == std::to_string(device.index) : to_lower_case(device.name).contains(selector);
}

// An integrated GPU reports the host's memory and many compute units, but is slower than a discrete one.
auto get_rank(const DeviceInfo& device) {
  return std::tuple(device.is_gpu, !device.shares_host_memory, device.compute_unit_count, device.memory_bytes);
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  translate_opencl_errors([&] {
    for (const cl::Device& device : list_opencl_devices()) {
      devices.push_back({
          .index = static_cast<int>(devices.size()),
          .name = device.getInfo<CL_DEVICE_NAME>(),
          .platform = cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>(),
          .driver = device.getInfo<CL_DRIVER_VERSION>(),
          .is_gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0,
          .memory_bytes = device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(),
          .compute_unit_count = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
          .shares_host_memory = device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>() != 0,
      });
    }
  });
  if (devices.empty()) throw std::runtime_error(std::format("no OpenCL device was found. {}", driver_advice));
  return devices;
}

DeviceInfo select_device(std::string_view selector, const std::vector<DeviceInfo>& devices) {
  const DeviceInfo* best = nullptr;
  std::string listing;
  for (const DeviceInfo& device : devices) {
    listing += std::format("\n  {}: {} ({})", device.index, device.name, device.is_gpu ? "GPU" : "CPU");
    if (!matches_selector(device, to_lower_case(selector))) continue;
    if (best == nullptr || get_rank(device) > get_rank(*best)) best = &device;
  }
  if (best == nullptr) {
    throw std::runtime_error(
        std::format("no OpenCL device matches '{}'. There are:{}\n{}", selector, listing, driver_advice));
  }
  return *best;
}

}  // namespace driftd
