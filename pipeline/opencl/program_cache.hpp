#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "pipeline/opencl/opencl.hpp"

namespace driftd {

// Loads the binary from `cache_directory`, or compiles `source` and stores it there. An empty path disables the cache.
cl::Program build_program(const cl::Context& context, const cl::Device& device, std::string_view source,
                          const std::string& options, const std::filesystem::path& cache_directory);

}  // namespace driftd
