#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

namespace driftd {

// A closable FIFO queue between threads. Each item has a weight, such as its size in bytes; by default 1.
template <class Item>
class BoundedQueue {
 public:
  explicit BoundedQueue(std::size_t capacity) : capacity_(capacity) {}

  // Blocks while the queued weight has reached the capacity; an empty queue takes an item of any weight.
  // Returns false, and discards the item, if the queue is closed.
  bool push(Item item, std::size_t weight = 1) {
    std::unique_lock lock(mutex_);
    not_full_.wait(lock, [&] { return is_closed_ || items_.empty() || total_weight_ < capacity_; });
    if (is_closed_) return false;
    items_.emplace_back(std::move(item), weight);
    total_weight_ += weight;
    not_empty_.notify_one();
    return true;
  }

  // Blocks until there is an item. Once the queue is closed and empty, returns nullopt or throws the error of `close`.
  std::optional<Item> pop() {
    std::unique_lock lock(mutex_);
    not_empty_.wait(lock, [&] { return is_closed_ || !items_.empty(); });
    if (items_.empty() && error_) std::rethrow_exception(error_);
    return take_front();
  }

  std::optional<Item> try_pop() {
    const std::lock_guard lock(mutex_);
    return take_front();
  }

  // Queued items can still be popped. Only the first call has an effect.
  void close(std::exception_ptr error = nullptr) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_closed_, true)) return;
    error_ = std::move(error);
    not_full_.notify_all();
    not_empty_.notify_all();
  }

  std::size_t get_total_weight() const {
    const std::lock_guard lock(mutex_);
    return total_weight_;
  }

 private:
  std::optional<Item> take_front() {
    if (items_.empty()) return std::nullopt;
    std::optional<Item> item(std::in_place, std::move(items_.front().first));
    total_weight_ -= items_.front().second;
    items_.pop_front();
    not_full_.notify_all();
    return item;
  }

  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable not_full_;
  std::condition_variable not_empty_;
  std::deque<std::pair<Item, std::size_t>> items_;
  std::size_t total_weight_ = 0;
  bool is_closed_ = false;
  std::exception_ptr error_;
};

}  // namespace driftd
