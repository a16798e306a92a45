#include <fstream>

#include "daemon/system/temporary_directory.hpp"
#include "pipeline/opencl/program_cache.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/pipeline_options.hpp"

namespace driftd {
namespace {

constexpr std::uint64_t gibibyte = 1 << 30;

// Builds and runs a kernel that returns the compile-time constant `number`.
struct ProgramFixture {
  int build_and_run(int number, const std::filesystem::path& cache) const {
    const auto program = build_program(context, device, "kernel void answer(global int* out) { *out = NUMBER; }",
                                       "-DNUMBER=" + std::to_string(number), cache);
    const cl::Buffer output_buffer(context, CL_MEM_READ_WRITE, sizeof number);
    cl::Kernel kernel(program, "answer");
    kernel.setArg(0, output_buffer);
    const cl::CommandQueue queue(context, device);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(1));
    int result = 0;
    queue.enqueueReadBuffer(output_buffer, CL_TRUE, 0, sizeof result, &result);
    return result;
  }

  cl::Device device = list_opencl_devices().at(make_test_options().device.index);
  cl::Context context{device};
};

}  // namespace

TEST_CASE("A device is selected by type, index or name", "[device]") {
  const std::vector<DeviceInfo> devices{
      {.index = 0,
       .name = "Xeon",
       .memory_bytes = 512 * gibibyte,
       .compute_unit_count = 128,
       .shares_host_memory = true},
      {.index = 1, .name = "Iris Xe", .is_gpu = true, .compute_unit_count = 96, .shares_host_memory = true},
      {.index = 2, .name = "NVIDIA T1000", .is_gpu = true, .compute_unit_count = 14},
      {.index = 3, .name = "NVIDIA RTX 4090", .is_gpu = true, .compute_unit_count = 64}};
  const auto [selector, expected_index] = GENERATE(table<std::string, int>(
      {{"auto", 3}, {"GPU", 3}, {"cpu", 0}, {"1", 1}, {"4090", 3}, {"nvidia", 3}, {"iris", 1}, {"t1000", 2}}));
  CHECK(select_device(selector, devices).index == expected_index);
  CHECK(select_device("auto", {devices[0]}).index == 0);
  CHECK_THROWS_WITH(select_device("gpu", {devices[0]}), ContainsSubstring("0: Xeon (CPU)"));
  CHECK_THROWS_WITH(select_device("4", devices), ContainsSubstring("no OpenCL device matches '4'"));
}

TEST_CASE("The kernel cache yields the correct program even if it is corrupt or unwritable", "[device]") {
  const ProgramFixture program;
  const TemporaryDirectory cache;
  CHECK(program.build_and_run(1, cache.get_path()) == 1);
  CHECK(program.build_and_run(2, cache.get_path()) == 2);
  CHECK(program.build_and_run(1, cache.get_path()) == 1);
  for (const auto& file : std::filesystem::directory_iterator(cache.get_path())) {
    std::filesystem::resize_file(file, file.file_size() / 2);
  }
  CHECK(program.build_and_run(1, cache.get_path()) == 1);
  for (const auto& file : std::filesystem::directory_iterator(cache.get_path())) std::ofstream(file.path()).close();
  CHECK(program.build_and_run(2, cache.get_path()) == 2);
  CHECK(program.build_and_run(1, cache.write_file("a file", "") / "not a directory") == 1);
}

TEST_CASE("A build error includes the device name and the compiler log", "[device]") {
  const ProgramFixture program;
  CHECK_THROWS_WITH(build_program(program.context, program.device, "kernel void k() { unheard_of = 1; }", "", {}),
                    ContainsSubstring(make_test_options().device.name) && ContainsSubstring("unheard_of"));
}

}  // namespace driftd
