#include "pipeline/opencl/buffer_pool.hpp"

namespace driftd {

BufferPool::BufferPool(const DeviceContext& device, int slot_count, std::size_t slot_bytes)
    : device_buffer_(device.allocate_buffer<std::byte>(slot_count, slot_bytes)) {
  state_->memory = device.allocate_pinned_memory(slot_count * slot_bytes);
  for (int index = 0; index < slot_count; ++index) {
    const std::size_t offset = index * slot_bytes;
    state_->slots.push_back({index, offset, {state_->memory.get() + offset, slot_bytes}});
  }
  for (const Slot& slot : state_->slots) state_->free_slots.push_back(&slot);
}

BufferPool::Lease BufferPool::acquire() {
  std::unique_lock lock(state_->mutex);
  state_->slot_released.wait(lock, [&] { return state_->is_closed || !state_->free_slots.empty(); });
  if (state_->is_closed) return nullptr;
  const Slot* slot = state_->free_slots.back();
  state_->free_slots.pop_back();
  return {slot, [state = state_](const Slot* released) {
            const std::lock_guard guard(state->mutex);
            state->free_slots.push_back(released);
            state->slot_released.notify_one();
          }};
}

void BufferPool::close() {
  const std::lock_guard lock(state_->mutex);
  state_->is_closed = true;
  state_->slot_released.notify_all();
}

}  // namespace driftd
