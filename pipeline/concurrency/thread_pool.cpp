#include "pipeline/concurrency/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>

namespace driftd {

std::size_t get_thread_budget(Bottleneck bottleneck) {
  constexpr int max_core_count = 16;  // each thread holds a frame or two in memory
  // std::thread::hardware_concurrency ignores the affinity mask, which Slurm and systemd set.
  cpu_set_t cores;
  const int core_count =
      sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min(CPU_COUNT(&cores), max_core_count) : max_core_count;
  return std::max(bottleneck == Bottleneck::cpu ? core_count : core_count / 2, 1);
}

ThreadPool::ThreadPool(std::size_t thread_count, std::size_t queue_capacity) : tasks_(queue_capacity) {
  while (threads_.size() < thread_count) {
    threads_.emplace_back([this](const std::stop_token& stop) {
      const std::stop_callback close_on_stop(stop, [this] { tasks_.close(); });
      while (auto task = tasks_.pop()) (*task)();
    });
  }
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next_index = 0;
  const auto run_tasks = [&] {
    try {
      for (std::size_t index = next_index++; index < count; index = next_index++) task(index);
    } catch (...) {
      next_index = count;
      throw;
    }
  };
  std::vector<std::future<void>> results(std::min(count, get_thread_budget(Bottleneck::cpu)));
  ThreadPool pool(results.size());
  for (auto& result : results) result = pool.submit(run_tasks);
  for (auto& result : results) result.get();
}

}  // namespace driftd
