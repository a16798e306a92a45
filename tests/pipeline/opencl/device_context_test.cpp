#include <numeric>

#include "tests/support/kernel_fixture.hpp"
#include "tests/support/pipeline_options.hpp"

namespace driftd::kernel_tests {

TEST_CASE("A buffer returns the bytes that were uploaded", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  std::vector<cl_uchar> bytes(GENERATE(1, 7, 4 * records::ROW_SEGMENT_LENGTH + 3, 3 << 20));
  std::ranges::iota(bytes, 1);
  const auto buffer = device.make_buffer(bytes);
  CHECK((device.read(buffer, bytes.size()) == bytes));
  CHECK(device.read(buffer, 1, bytes.size() - 1).front() == bytes.back());
}

TEST_CASE("No kernel needs more than 16 KiB of local memory", "[kernels]") {
  const int group_size = GENERATE(64, 256);
  const PipelineOptions options = make_test_options({.group_size = group_size, .vector_width = 1});
  const DeviceContext device(options.device, options.tuning, options.kernel_cache);
  std::vector<cl::Kernel> kernels;
  cl::Program(device.get_program()).createKernels(&kernels);
  cl_ulong max_local_bytes = 0;
  for (const cl::Kernel& kernel : kernels) {
    CAPTURE(group_size, kernel.getInfo<CL_KERNEL_FUNCTION_NAME>());
    const cl_ulong bytes = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device.get_device());
    CHECK(bytes <= 16 << 10);
    max_local_bytes = std::max(max_local_bytes, bytes);
  }
  if (max_local_bytes == 0) WARN("the driver reports CL_KERNEL_LOCAL_MEM_SIZE as 0 for every kernel");
}

}  // namespace driftd::kernel_tests
