// Resolves the settings against this host: the OpenCL device, the kernel cache and the output directory.
#pragma once

#include "daemon/processing/settings.hpp"
#include "pipeline/execution/pipeline.hpp"

namespace driftd {

// Returns a path in the systemd unit's cache directory, else in the user's; empty if neither is set.
std::filesystem::path get_kernel_cache_directory();

void validate_output_directory(const Settings& settings);

// Logs a warning if `device: auto` finds no GPU.
PipelineOptions make_pipeline_options(const Settings& settings);

// If the calibration gives the frame shape, allocates for it now, so that the first frame does not wait.
void preallocate_buffers(Pipeline& pipeline, const Settings& settings);

// The message of `error`. That of a DeviceError is followed by the settings and commands that may help.
std::string describe_error(const std::exception& error);

}  // namespace driftd
