#pragma once

#include <string_view>
#include <vector>

#include "pipeline/core/device_info.hpp"

namespace driftd {

// Throws std::runtime_error, naming the drivers to install, if there is none.
std::vector<DeviceInfo> list_devices();

// The fastest device that matches `selector`: auto, gpu, cpu, an index or part of a name, in any letter case.
// Throws std::runtime_error, listing the devices, if none matches.
DeviceInfo select_device(std::string_view selector, const std::vector<DeviceInfo>& devices = list_devices());

}  // namespace driftd
