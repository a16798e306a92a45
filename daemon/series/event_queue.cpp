#include "daemon/series/event_queue.hpp"

namespace driftd {

void EventQueue::push(Event event) {
  auto* frame = std::get_if<Frame>(&event);
  if (overload_ == OverloadPolicy::drop && frame && frame->kind == FrameKind::sample &&
      get_queued_bytes() > drop_threshold_bytes_) {
    frame->is_dropped = true;
    frame->raw = {.type = frame->raw.type, .shape = frame->raw.shape};
    frame->metadata.clear();
    ++dropped_count_;
  }
  const std::size_t byte_count = estimate_memory_bytes(event);
  events_.push(std::move(event), byte_count);
}

}  // namespace driftd
