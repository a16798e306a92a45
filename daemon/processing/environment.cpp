#include "daemon/processing/environment.hpp"

#include <cstdlib>
#include <format>

#include "daemon/system/log.hpp"
#include "daemon/writer/series_writer.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

// Prefixes errors with `context`. Not a SettingsError: a driver or a mount may become available after a restart.
template <class Action>
auto with_error_context(const std::string& context, Action&& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    throw std::runtime_error(context + ": " + error.what());
  }
}

std::string_view get_remedy(DeviceError::Cause cause) {
  switch (cause) {
    case DeviceError::Cause::device_memory:
      return "stop other programs that use it, or lower tuning.batch and tuning.ring_mib";
    case DeviceError::Cause::host_memory:
      return "lower tuning.ring_mib";
    case DeviceError::Cause::resources:
      return "see the kernel log, and try a lower tuning.group_size or tuning.batch";
    case DeviceError::Cause::unavailable:
      return "another program may hold it exclusively";
    case DeviceError::Cause::compilation:
      return "update the OpenCL driver, or set `device` to another one from `driftd devices`";
    default:
      return "see the kernel log, and run `driftd check`";
  }
}

}  // namespace

std::filesystem::path get_kernel_cache_directory() {
  for (const auto& [variable, subdirectory] :
       {std::pair{"CACHE_DIRECTORY", "kernels"}, {"XDG_CACHE_HOME", "driftd"}, {"HOME", ".cache/driftd"}}) {
    const char* directory = std::getenv(variable);
    if (directory && directory[0] == '/') return std::filesystem::path(directory) / subdirectory;
  }
  return {};
}

void validate_output_directory(const Settings& settings) {
  with_error_context(settings.directory_citation, [&] { require_writable_directory(settings.output.directory); });
}

PipelineOptions make_pipeline_options(const Settings& settings) {
  const std::string selector = to_lower_case(settings.device);
  PipelineOptions options{with_error_context(settings.device_citation, [&] { return select_device(selector); }),
                          settings.tuning, get_kernel_cache_directory()};
  if (selector == "auto" && !options.device.is_gpu) {
    log_warning(
        "no GPU has an OpenCL driver here, so \"device: auto\" falls back to the CPU, which is much slower; "
        "see \"driftd devices\", or set \"device: cpu\"");
  }
  return options;
}

void preallocate_buffers(Pipeline& pipeline, const Settings& settings) {
  // Most detectors send uint16. Another type reallocates at the first frame.
  if (const auto shape = settings.get_detector_shape()) {
    pipeline.open_series(settings.get_processing_options(), {*shape, PixelType::uint16}).finish_series();
  }
}

std::string describe_error(const std::exception& error) {
  const auto* device_error = dynamic_cast<const DeviceError*>(&error);
  if (device_error == nullptr) return error.what();
  return std::format("{}; {}", error.what(), get_remedy(device_error->get_cause()));
}

}  // namespace driftd
