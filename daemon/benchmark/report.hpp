#pragma once

#include "daemon/benchmark/benchmark.hpp"
#include "pipeline/opencl/device_selection.hpp"

namespace driftd {

std::string format_benchmark_heading(const DeviceInfo& device);
// One line for `row`, then one line per stage in descending order of time.
std::string format_benchmark_row(const BenchmarkRow& row);
std::string format_benchmark_json(const DeviceInfo& device, const BenchmarkRows& rows);

}  // namespace driftd
