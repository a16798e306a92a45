#include "pipeline/opencl/opencl.hpp"

#include <format>
#include <string_view>

namespace driftd {

std::vector<cl::Device> list_opencl_devices() {
  cl_uint platform_count = 0;
  // The ICD loader reports an error when there is no platform.
  if (clGetPlatformIDs(0, nullptr, &platform_count) != CL_SUCCESS || platform_count == 0) return {};
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> all_devices;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    all_devices.append_range(devices);
  }
  return all_devices;
}

DeviceError translate_error(const cl::Error& error) {
  const auto make_error = [&](DeviceError::Cause cause, std::string_view meaning) {
    return DeviceError(cause, std::format("OpenCL: {} gave status {}: {}", error.what(), error.err(), meaning));
  };
  switch (error.err()) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
      return make_error(DeviceError::Cause::device_memory, "the device has too little free memory");
    case CL_OUT_OF_HOST_MEMORY:
    case CL_MAP_FAILURE:
      return make_error(DeviceError::Cause::host_memory, "the host has too little memory to pin");
    case CL_OUT_OF_RESOURCES:
      return make_error(DeviceError::Cause::resources, "the device ran out of resources or faulted");
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_INVALID_DEVICE:
      return make_error(DeviceError::Cause::unavailable, "the device is not available");
    default:
      return make_error(DeviceError::Cause::driver, "the device or its driver failed");
  }
}

}  // namespace driftd
