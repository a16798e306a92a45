// Fault injection through LD_PRELOAD. While the file at FAULT_FILE contains "fail" or "hang", kernel launches do so.
// While it contains "mount", mkdirat and statvfs block, as on a network file system whose server is down.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace {

bool has_fault(const std::string& expected) {
  std::string fault;
  std::ifstream(std::getenv("FAULT_FILE")) >> fault;
  return fault == expected;
}

void block_while_faulty(const std::string& fault) {
  while (has_fault(fault)) usleep(20000);
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimension_count, const size_t* offset,
                              const size_t* global_size, const size_t* local_size, cl_uint event_count,
                              const cl_event* events, cl_event* event) {
  block_while_faulty("hang");
  if (has_fault("fail")) return CL_OUT_OF_RESOURCES;
  const auto launch = reinterpret_cast<decltype(&clEnqueueNDRangeKernel)>(dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel"));
  return launch(queue, kernel, dimension_count, offset, global_size, local_size, event_count, events, event);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int mkdirat(int directory, const char* name, mode_t mode) noexcept {
  block_while_faulty("mount");
  return reinterpret_cast<decltype(&mkdirat)>(dlsym(RTLD_NEXT, "mkdirat"))(directory, name, mode);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int statvfs(const char* path, struct statvfs* statistics) noexcept {
  block_while_faulty("mount");
  return reinterpret_cast<decltype(&statvfs)>(dlsym(RTLD_NEXT, "statvfs"))(path, statistics);
}
