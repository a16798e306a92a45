#include <print>

#include "daemon/cli/commands.hpp"
#include "pipeline/opencl/device_selection.hpp"

namespace driftd {
namespace {

int print_devices() {
  const std::vector<DeviceInfo> devices = list_devices();
  const DeviceInfo selected = select_device("auto", devices);
  for (const DeviceInfo& device : devices) {
    std::print("{} {}  {}\n     {}, {} compute units, {:.1f} GiB; {}, driver {}\n",
               device.index == selected.index ? '*' : ' ', device.index, device.name, device.is_gpu ? "GPU" : "CPU",
               device.compute_unit_count, static_cast<double>(device.memory_bytes) / (1 << 30), device.platform,
               device.driver);
  }
  std::print("* is selected by \"device: auto\"{}\n", selected.is_gpu ? "." : ": no GPU has an OpenCL driver here.");
  return 0;
}

}  // namespace

void add_devices_command(CLI::App& program, int& exit_status) {
  CLI::App& command = *program.add_subcommand("devices", "List the OpenCL devices");
  command.callback([&exit_status] { exit_status = print_devices(); });
}

}  // namespace driftd
