#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "pipeline/core/device_info.hpp"
#include "pipeline/opencl/kernel.hpp"
#include "pipeline/opencl/profiler.hpp"

namespace driftd {

// An opened device: its compiled kernels, its memory and its three in-order queues (upload, compute, download).
// Only enqueue_upload, enqueue_download and allocate_pinned_memory are thread-safe.
class DeviceContext {
 public:
  DeviceContext(const DeviceInfo& info, const Tuning& tuning, const std::filesystem::path& kernel_cache,
                bool enable_profiling = false);

  template <class Element>
  Buffer<Element> allocate_buffer(std::size_t item_count, std::size_t elements_per_item = 1) const {
    return {allocate_bytes(item_count * elements_per_item * sizeof(Element))};
  }

  template <class Element>
  Buffer<Element> make_buffer(const std::vector<Element>& values) {
    auto buffer = allocate_buffer<Element>(values.size());
    write(buffer, values);
    return buffer;
  }

  // Asynchronous; ordered with the launches.
  template <class Element>
  void write(const Buffer<Element>& target, std::vector<Element> values) {
    auto owner = std::make_shared<const std::vector<Element>>(std::move(values));
    write_bytes(target, std::as_bytes(std::span(*owner)), owner);
  }

  // Blocks until all earlier launches are complete.
  template <class Element>
  std::vector<Element> read(const Buffer<Element>& source, std::size_t count, std::size_t first_index = 0) {
    std::vector<Element> values(count);
    read_bytes(source, first_index * sizeof(Element), std::as_writable_bytes(std::span(values)));
    return values;
  }

  template <class... Parameters>
  void launch(Kernel<Parameters...> kernel, GroupCount groups, const std::type_identity_t<Parameters>&... arguments) {
    CompiledKernel& compiled = get_compiled_kernel(kernel.name, kernel.group_size);
    cl_uint index = 0;
    (set_argument(compiled.handle, index++, arguments), ...);
    enqueue_kernel(kernel.name, compiled, groups);
  }

  // For a library that enqueues its own kernels on get_compute_queue(): the profiler times them as `stage`.
  void launch_external(std::string_view stage, const std::function<void()>& enqueue);

  // Frames have a queue for each direction, so that their copies overlap the kernels and each other.
  cl::Event enqueue_upload(const cl::Buffer& target, std::size_t offset, std::span<const std::byte> pinned);
  cl::Event enqueue_download(const cl::Buffer& source, std::size_t offset, std::span<std::byte> pinned,
                             const cl::Event& dependency);

  // Later launches wait for `events`.
  void enqueue_barrier(const std::vector<cl::Event>& events);
  // The event completes after all earlier launches.
  cl::Event enqueue_marker();
  // Blocks until all three queues are empty.
  void finish();

  // Page-locked host memory, which the device copies at the full speed of the bus.
  std::shared_ptr<std::byte> allocate_pinned_memory(std::size_t byte_count) const;

  bool is_gpu() const { return is_gpu_; }
  const cl::Device& get_device() const { return device_; }
  const cl::Context& get_context() const { return context_; }
  const cl::CommandQueue& get_compute_queue() const { return compute_queue_; }
  const cl::Program& get_program() const { return program_; }
  Profiler& get_profiler() { return profiler_; }

 private:
  struct CompiledKernel {
    cl::Kernel handle;
    std::size_t group_size = 1;
  };

  template <class Value>
  static void set_argument(cl::Kernel& kernel, cl_uint index, const Value& value) {
    // The bindings recognise a memory object by its exact type.
    kernel.setArg<std::conditional_t<std::is_base_of_v<cl::Buffer, Value>, cl::Buffer, Value>>(index, value);
  }

  cl::Buffer allocate_bytes(std::size_t byte_count) const;
  void write_bytes(const cl::Buffer& target, std::span<const std::byte> bytes, std::shared_ptr<const void> owner);
  void read_bytes(const cl::Buffer& source, std::size_t offset, std::span<std::byte> bytes);
  CompiledKernel& get_compiled_kernel(const char* name, int preferred_group_size);
  void enqueue_kernel(const char* name, const CompiledKernel& kernel, GroupCount groups);

  bool is_gpu_;
  bool is_profiling_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue compute_queue_;
  cl::CommandQueue upload_queue_;
  cl::CommandQueue download_queue_;
  cl::Buffer readback_buffer_;
  std::size_t max_group_size_;
  cl::Program program_;
  std::map<std::string_view, CompiledKernel> kernels_;
  std::deque<std::pair<cl::Event, std::shared_ptr<const void>>> pending_writes_;  // with the owner of their source
  Profiler profiler_;
};

}  // namespace driftd
