#pragma once

#include <cstdint>
#include <string>

namespace driftd {

// An OpenCL device of this machine.
struct DeviceInfo {
  int index = 0;  // in the result of list_devices
  std::string name;
  std::string platform;
  std::string driver;
  bool is_gpu = false;
  std::uint64_t memory_bytes = 0;
  int compute_unit_count = 0;
  bool shares_host_memory = false;
};

}  // namespace driftd
