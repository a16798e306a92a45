// The OpenCL bindings and the translation of their errors.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

#include <vector>

#include "pipeline/core/device_error.hpp"

namespace driftd {

// In the order of DeviceInfo::index.
std::vector<cl::Device> list_opencl_devices();

// The message names the failed call, its status and what the status means.
DeviceError translate_error(const cl::Error& error);

template <class Operation>
decltype(auto) translate_opencl_errors(Operation&& operation) {
  try {
    return operation();
  } catch (const cl::Error& error) {
    throw translate_error(error);
  }
}

}  // namespace driftd
