#pragma once

#include <stdexcept>
#include <string>

namespace driftd {

// A failure of the OpenCL device or its driver. The cause lets an application suggest a remedy in its own terms.
class DeviceError : public std::runtime_error {
 public:
  enum class Cause { device_memory, host_memory, resources, unavailable, compilation, driver };

  DeviceError(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  Cause get_cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace driftd
