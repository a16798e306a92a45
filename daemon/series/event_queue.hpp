// The ordered events between the sequencer and the pipeline. The overload policy is applied here.
#pragma once

#include <atomic>

#include "daemon/stream/input_settings.hpp"
#include "pipeline/concurrency/bounded_queue.hpp"

namespace driftd {

// For one producer and one consumer; the getters are thread-safe.
class EventQueue {
 public:
  EventQueue(std::size_t capacity_bytes, OverloadPolicy overload)
      : drop_threshold_bytes_(capacity_bytes / 4 * 3), overload_(overload), events_(capacity_bytes) {}

  // Blocks while the queue is full. Under `overload: drop`, discards the pixels of a sample frame instead.
  void push(Event event);
  // Once the queue is closed and empty, returns nullopt or rethrows the `failure` passed to close().
  std::optional<Event> pop() { return events_.pop(); }
  void close(std::exception_ptr failure = nullptr) { events_.close(std::move(failure)); }

  void stop_dropping() { overload_ = OverloadPolicy::wait; }
  std::size_t get_queued_bytes() const { return events_.get_total_weight(); }
  std::uint64_t get_dropped_count() const { return dropped_count_; }

 private:
  // Below the capacity, to reserve space for the numbers of dropped frames and for events that are never dropped.
  std::size_t drop_threshold_bytes_;
  std::atomic<OverloadPolicy> overload_;
  std::atomic<std::uint64_t> dropped_count_ = 0;
  BoundedQueue<Event> events_;
};

}  // namespace driftd
