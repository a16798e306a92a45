#include "pipeline/opencl/device_context.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <format>
#include <kernel_source.hpp>

#include "pipeline/opencl/program_cache.hpp"

namespace driftd {
namespace {

constexpr Kernel<cl::Buffer, int, cl::Buffer> copy_words_kernel{"copy_words"};

constexpr std::size_t readback_buffer_bytes = 1 << 20;

// A CPU runs a work-group of one item as plain vector loops, which is far faster than emulating many work-items.
std::size_t get_max_group_size(const cl::Device& device, bool is_gpu, const Tuning& tuning) {
  const std::size_t requested = tuning.group_size > 0 ? tuning.group_size : (is_gpu ? Tuning::max_group_size : 1);
  return std::bit_floor(std::min(requested, device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()));
}

std::string make_build_options(const cl::Device& device, bool is_gpu, const Tuning& tuning, std::size_t group_size) {
  constexpr cl_uint nvidia_vendor_id = 0x10de;
  const int vector_width = tuning.vector_width > 0 ? tuning.vector_width : (is_gpu ? 1 : 16);
  // The inline PTX requires full warps.
  const bool has_ptx = group_size >= 32 && device.getInfo<CL_DEVICE_VENDOR_ID>() == nvidia_vendor_id &&
                       device.getInfo<CL_DEVICE_EXTENSIONS>().contains("cl_nv_device_attribute_query") &&
                       device.getInfo<CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV>() >= 7;
  return std::format("-cl-std=CL1.2 -w -DMAX_GROUP={} -DLANES={} -DHAS_PTX={:d}", group_size, vector_width, has_ptx);
}

// To produce a binary for our cache, PoCL would compile every kernel for every work-group size.
bool has_own_kernel_cache(const DeviceInfo& info) { return info.platform == "Portable Computing Language"; }

cl::Device get_opencl_device(const DeviceInfo& info) {
  const std::vector<cl::Device> devices = list_opencl_devices();
  if (info.index >= 0 && info.index < std::ssize(devices)) return devices[info.index];
  throw std::invalid_argument(std::format("device.index is {}; there are {} devices", info.index, devices.size()));
}

// A buffer that stays in host memory while kernels write to it. NVIDIA would migrate an ordinary one to the device.
cl::Buffer allocate_host_buffer(const cl::Context& context, const cl::Device& device, std::size_t byte_count) {
  if (!device.getInfo<CL_DEVICE_EXTENSIONS>().contains("cl_nv_create_buffer")) {
    return {context, CL_MEM_ALLOC_HOST_PTR, byte_count};
  }
  constexpr cl_bitfield location_host = 1;
  using CreateBuffer = cl_mem (*)(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  const auto create_buffer =
      reinterpret_cast<CreateBuffer>(clGetExtensionFunctionAddressForPlatform(platform(), "clCreateBufferNV"));
  cl_int status = CL_SUCCESS;
  cl::Buffer buffer(create_buffer(context(), CL_MEM_READ_WRITE, location_host, byte_count, nullptr, &status));
  if (status != CL_SUCCESS) throw cl::Error(status, "clCreateBufferNV");
  return buffer;
}

}  // namespace

DeviceContext::DeviceContext(const DeviceInfo& info, const Tuning& tuning, const std::filesystem::path& kernel_cache,
                             bool enable_profiling)
    : is_gpu_(info.is_gpu),
      is_profiling_(enable_profiling),
      device_(get_opencl_device(info)),
      context_(device_),
      compute_queue_(context_, device_, enable_profiling ? CL_QUEUE_PROFILING_ENABLE : 0),
      upload_queue_(context_, device_, enable_profiling ? CL_QUEUE_PROFILING_ENABLE : 0),
      download_queue_(context_, device_, enable_profiling ? CL_QUEUE_PROFILING_ENABLE : 0),
      readback_buffer_(allocate_host_buffer(context_, device_, readback_buffer_bytes)),
      max_group_size_(get_max_group_size(device_, is_gpu_, tuning)),
      program_(build_program(context_, device_, kernel_source,
                             make_build_options(device_, is_gpu_, tuning, max_group_size_),
                             has_own_kernel_cache(info) ? std::filesystem::path() : kernel_cache)) {}

cl::Buffer DeviceContext::allocate_bytes(std::size_t byte_count) const {
  // Kernels load whole vectors at the end of a row, and discard the surplus lanes.
  return {context_, CL_MEM_READ_WRITE, byte_count + sizeof(cl_float16)};
}

void DeviceContext::write_bytes(const cl::Buffer& target, std::span<const std::byte> bytes,
                                std::shared_ptr<const void> owner) {
  while (!pending_writes_.empty() &&
         pending_writes_.front().first.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE) {
    pending_writes_.pop_front();
  }
  cl::Event event;
  compute_queue_.enqueueWriteBuffer(target, CL_FALSE, 0, bytes.size(), bytes.data(), nullptr, &event);
  pending_writes_.emplace_back(event, std::move(owner));
}

void DeviceContext::read_bytes(const cl::Buffer& source, std::size_t offset, std::span<std::byte> bytes) {
  if (offset > 0 || bytes.size() > readback_buffer_bytes) {
    compute_queue_.enqueueReadBuffer(source, CL_TRUE, offset, bytes.size(), bytes.data());
  } else {
    // A DMA copy would queue behind the frame downloads and leave the device idle, so a kernel does the copy.
    const int word_count = divide_round_up(static_cast<int>(bytes.size()), sizeof(cl_uint));
    launch(copy_words_kernel, {divide_round_up(word_count, records::ROW_SEGMENT_LENGTH)}, source, word_count,
           readback_buffer_);
    void* mapped = compute_queue_.enqueueMapBuffer(readback_buffer_, CL_TRUE, CL_MAP_READ, 0, bytes.size());
    std::memcpy(bytes.data(), mapped, bytes.size());
    compute_queue_.enqueueUnmapMemObject(readback_buffer_, mapped);
  }
  pending_writes_.clear();
}

DeviceContext::CompiledKernel& DeviceContext::get_compiled_kernel(const char* name, int preferred_group_size) {
  if (const auto entry = kernels_.find(name); entry != kernels_.end()) return entry->second;
  const cl::Kernel handle(program_, name);
  const std::size_t limit = std::bit_floor(handle.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_));
  return kernels_[name] = {handle, std::min({limit, max_group_size_, static_cast<std::size_t>(preferred_group_size)})};
}

void DeviceContext::enqueue_kernel(const char* name, const CompiledKernel& kernel, GroupCount groups) {
  cl::Event event;
  compute_queue_.enqueueNDRangeKernel(kernel.handle, cl::NullRange,
                                      cl::NDRange(groups.x * kernel.group_size, groups.y, groups.z),
                                      cl::NDRange(kernel.group_size, 1, 1), nullptr, is_profiling_ ? &event : nullptr);
  if (is_profiling_) profiler_.add_interval(name, event, event);
}

void DeviceContext::launch_external(std::string_view stage, const std::function<void()>& enqueue) {
  const cl::Event start = is_profiling_ ? enqueue_marker() : cl::Event();
  enqueue();
  if (is_profiling_) profiler_.add_interval(stage, start, enqueue_marker());
}

cl::Event DeviceContext::enqueue_upload(const cl::Buffer& target, std::size_t offset,
                                        std::span<const std::byte> pinned) {
  cl::Event event;
  upload_queue_.enqueueWriteBuffer(target, CL_FALSE, offset, pinned.size(), pinned.data(), nullptr, &event);
  upload_queue_.flush();
  if (is_profiling_) profiler_.add_interval("upload", event, event);
  return event;
}

cl::Event DeviceContext::enqueue_download(const cl::Buffer& source, std::size_t offset, std::span<std::byte> pinned,
                                          const cl::Event& dependency) {
  const std::vector<cl::Event> dependencies{dependency};
  cl::Event event;
  download_queue_.enqueueReadBuffer(source, CL_FALSE, offset, pinned.size(), pinned.data(), &dependencies, &event);
  download_queue_.flush();
  if (is_profiling_) profiler_.add_interval("download", event, event);
  return event;
}

void DeviceContext::enqueue_barrier(const std::vector<cl::Event>& events) {
  compute_queue_.enqueueBarrierWithWaitList(&events);
}

cl::Event DeviceContext::enqueue_marker() {
  cl::Event event;
  compute_queue_.enqueueMarkerWithWaitList(nullptr, &event);
  compute_queue_.flush();
  return event;
}

void DeviceContext::finish() {
  upload_queue_.finish();
  compute_queue_.finish();
  download_queue_.finish();
}

std::shared_ptr<std::byte> DeviceContext::allocate_pinned_memory(std::size_t byte_count) const {
  // A separate queue, because mapping waits for everything enqueued before it.
  const cl::CommandQueue queue(context_, device_);
  const cl::Buffer buffer(context_, CL_MEM_ALLOC_HOST_PTR, byte_count);
  void* memory = queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, byte_count);
  return {static_cast<std::byte*>(memory), [queue, buffer](std::byte* mapped) {
            clEnqueueUnmapMemObject(queue(), buffer(), mapped, 0, nullptr, nullptr);
            clFinish(queue());
          }};
}

}  // namespace driftd
