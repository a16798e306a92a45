#include "pipeline/opencl/program_cache.hpp"

#include <unistd.h>

#include <format>
#include <fstream>
#include <optional>
#include <sstream>

namespace driftd {
namespace {

// Drivers crash on a damaged binary, so a cache file begins with a checksum.
std::string format_checksum_line(std::string_view bytes) {
  return std::format("{:016x}\n", std::hash<std::string_view>{}(bytes));
}

std::optional<cl::Program> load_cached_program(const cl::Context& context, const cl::Device& device,
                                               const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string checksum;
  std::getline(stream, checksum);
  const std::string binary = (std::ostringstream() << stream.rdbuf()).str();
  if (checksum + '\n' != format_checksum_line(binary)) return std::nullopt;
  try {
    cl::Program program(context, {device}, cl::Program::Binaries{{binary.begin(), binary.end()}});
    program.build({device});
    return program;
  } catch (const cl::Error&) {
    return std::nullopt;
  }
}

// A cache that cannot be written costs only time.
void store_cached_program(const cl::Program& program, const std::filesystem::path& file) {
  const auto binaries = program.getInfo<CL_PROGRAM_BINARIES>();
  const std::string binary(binaries.front().begin(), binaries.front().end());
  const std::filesystem::path temporary_file = std::format("{}.{}", file.string(), gettid());
  std::error_code ignored;
  std::filesystem::create_directories(file.parent_path(), ignored);
  std::ofstream(temporary_file, std::ios::binary) << format_checksum_line(binary) << binary;
  std::filesystem::rename(temporary_file, file, ignored);
}

cl::Program compile_program(const cl::Context& context, const cl::Device& device, std::string_view source,
                            const std::string& options) {
  cl::Program program(context, std::string(source));
  try {
    program.build({device}, options.c_str());
  } catch (const cl::BuildError&) {
    throw DeviceError(
        DeviceError::Cause::compilation,
        std::format("the kernels do not build on {}. The build log is:\n{}", device.getInfo<CL_DEVICE_NAME>(),
                    program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device)));
  }
  return program;
}

}  // namespace

cl::Program build_program(const cl::Context& context, const cl::Device& device, std::string_view source,
                          const std::string& options, const std::filesystem::path& cache_directory) {
  if (cache_directory.empty()) return compile_program(context, device, source, options);
  const std::string cache_key =
      std::format("{}\n{}\n{}\n{}\n{}", device.getInfo<CL_DEVICE_NAME>(), device.getInfo<CL_DEVICE_VERSION>(),
                  device.getInfo<CL_DRIVER_VERSION>(), options, source);
  const auto file = cache_directory / std::format("kernels-{:016x}.bin", std::hash<std::string>{}(cache_key));
  if (auto cached = load_cached_program(context, device, file)) return *cached;
  cl::Program program = compile_program(context, device, source, options);
  store_cached_program(program, file);
  return program;
}

}  // namespace driftd
