#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "pipeline/opencl/device_context.hpp"

namespace driftd {

// Reusable slots for frame transfers. A slot is pinned host memory and a range of the same size in one device buffer.
class BufferPool {
 public:
  struct Slot {
    int index = 0;
    std::size_t offset = 0;  // in the device buffer
    std::span<std::byte> host;
  };
  // The slot returns to the pool when the last copy is destroyed. It may outlive the pool.
  using Lease = std::shared_ptr<const Slot>;

  BufferPool(const DeviceContext& device, int slot_count, std::size_t slot_bytes);

  // Blocks until a slot is free. Returns null once the pool is closed.
  Lease acquire();
  void close();

  const Buffer<std::byte>& get_device_buffer() const { return device_buffer_; }

 private:
  struct SharedState {
    std::shared_ptr<std::byte> memory;
    std::vector<Slot> slots;
    std::mutex mutex;
    std::condition_variable slot_released;
    std::vector<const Slot*> free_slots;  // a stack, so that a slow stream reuses cached memory
    bool is_closed = false;
  };

  Buffer<std::byte> device_buffer_;
  std::shared_ptr<SharedState> state_ = std::make_shared<SharedState>();
};

}  // namespace driftd
