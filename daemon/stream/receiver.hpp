// Receives and parses messages on one thread per socket, and decodes pixels on a thread pool. Each socket has its own
// FIFO queue of events; there is a single consumer.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "daemon/stream/decode.hpp"
#include "daemon/stream/socket_reader.hpp"
#include "daemon/system/log.hpp"
#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {

struct ReceivedEvent {
  Event event;
  std::chrono::steady_clock::time_point arrival_time;
  std::future<RawFrame> pixels;  // valid if the pixels are decoded asynchronously
  std::size_t memory_bytes = 0;
};

struct QueueSnapshot {
  std::vector<const ReceivedEvent*> heads;  // by socket index; null for an empty queue; valid until popped
  bool is_closed = false;                   // no more events will be enqueued
  std::uint64_t version = 0;
};

class Receiver {
 public:
  // `capacity_bytes` is divided equally among the queues; a full queue applies backpressure.
  Receiver(const InputSettings& settings, std::size_t capacity_bytes);
  ~Receiver();
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;

  // Consumer thread only. peek_queues() rethrows a reader thread's exception; pop_event() returns nullopt for corrupt
  // pixel data.
  QueueSnapshot peek_queues() const;
  std::optional<Event> pop_event(std::size_t socket_index);
  void wait_for_change(const QueueSnapshot& snapshot, std::optional<std::chrono::steady_clock::time_point> deadline);

  // Thread-safe.
  void wake_consumer();
  void stop();
  std::uint64_t get_rejected_count() const { return rejected_count_; }
  std::uint64_t get_wire_bytes() const { return wire_bytes_; }
  std::size_t get_queued_bytes() const;
  int get_sender_count() const;

 private:
  struct SocketQueue {
    std::string endpoint;
    std::unique_ptr<SocketReader> reader;
    std::deque<ReceivedEvent> events;
    std::size_t queued_bytes = 0;
    bool is_open = true;
  };

  void run_reader(std::size_t socket_index);
  void enqueue_event(std::size_t socket_index, DecodedEvent decoded);
  void reject_message(std::size_t socket_index, const std::string& reason);

  DecodeSettings settings_;
  std::size_t queue_capacity_bytes_;
  std::atomic<std::uint64_t> rejected_count_ = 0;
  std::atomic<std::uint64_t> wire_bytes_ = 0;
  ThrottledLog rejection_log_;
  ThrottledLog warning_log_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable not_full_;
  std::vector<SocketQueue> queues_;
  std::uint64_t version_ = 0;
  bool is_stopping_ = false;
  std::exception_ptr failure_;

  ThreadPool decode_pool_{get_thread_budget(Bottleneck::cpu)};  // its backlog is bounded by `queues_`
  std::vector<std::jthread> threads_;
};

}  // namespace driftd
