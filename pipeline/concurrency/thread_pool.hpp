#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <thread>
#include <type_traits>
#include <vector>

#include "pipeline/concurrency/bounded_queue.hpp"

namespace driftd {

// What limits a task, and therefore how many threads speed it up.
enum class Bottleneck { cpu, memory_bandwidth };

// The thread budget: the default size of every pool, from the cores that the process may use.
std::size_t get_thread_budget(Bottleneck bottleneck);

// Starts tasks in the order of submission. The destructor completes the queued tasks.
// Each stage owns a pool, so that tasks blocked on a disk cannot starve those of another stage.
class ThreadPool {
 public:
  // `post` and `submit` block while `queue_capacity` tasks are waiting.
  explicit ThreadPool(std::size_t thread_count, std::size_t queue_capacity = SIZE_MAX);

  // `task` must not throw.
  void post(std::move_only_function<void()> task) { tasks_.push(std::move(task)); }

  // The future receives the result or the exception of `task`, and keeps its captures alive.
  template <class Task>
  std::future<std::invoke_result_t<Task&>> submit(Task task) {
    std::packaged_task<std::invoke_result_t<Task&>()> packaged(std::move(task));
    auto result = packaged.get_future();
    post(std::move(packaged));
    return result;
  }

 private:
  BoundedQueue<std::move_only_function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

// Calls `task` with each index below `count`, on a pool of its own. Stops at the first exception and rethrows it.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace driftd
