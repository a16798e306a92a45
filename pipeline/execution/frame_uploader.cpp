#include "pipeline/execution/frame_uploader.hpp"

#include <algorithm>
#include <cstring>

namespace driftd {

FrameUploader::FrameUploader(DeviceContext& device, int thread_count)
    : device_(device), threads_(thread_count > 0 ? thread_count : get_thread_budget(Bottleneck::memory_bandwidth)) {}

void FrameUploader::start_upload(InFlightFrame& frame, const cl::Buffer& target) {
  constexpr std::size_t max_chunk_bytes = 1 << 20;    // several threads share a large frame, which lowers its latency
  constexpr std::size_t max_inline_bytes = 64 << 10;  // copying these is faster than waking a thread
  RawFrame& raw = frame.input.raw;
  const std::size_t size = raw.bytes.size();
  const std::size_t chunk_bytes = raw.is_pinned ? size : max_chunk_bytes;
  for (std::size_t offset = 0; offset < size; offset += chunk_bytes) {
    const std::size_t count = std::min(chunk_bytes, size - offset);
    std::packaged_task<cl::Event()> task(
        [this, captured = raw, target, &slot = *frame.input_slot, offset, count] mutable {
          // The future keeps the captures alive, so the task releases the caller's memory itself.
          const RawFrame source = std::move(captured);
          std::span<const std::byte> bytes = source.bytes.subspan(offset, count);
          if (!source.is_pinned) {
            std::memcpy(&slot.host[offset], bytes.data(), count);
            bytes = slot.host.subspan(offset, count);
          }
          return device_.enqueue_upload(target, slot.offset + offset, bytes);
        });
    frame.uploads.emplace_back(task.get_future());
    if (raw.is_pinned || size <= max_inline_bytes) {
      task();
    } else {
      threads_.post(std::move(task));
    }
  }
  if (!raw.is_pinned) raw.owner.reset();
}

}  // namespace driftd
