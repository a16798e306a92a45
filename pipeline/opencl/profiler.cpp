#include "pipeline/opencl/profiler.hpp"

#include <utility>

namespace driftd {

void Profiler::add_interval(std::string_view stage, const cl::Event& first, const cl::Event& last) {
  constexpr std::size_t max_pending_count = 4096;  // drivers slow down when many events are retained
  const std::lock_guard lock(mutex_);
  pending_.push_back({stage, first, last});
  if (pending_.size() > max_pending_count) accumulate_oldest();
}

std::map<std::string, double> Profiler::take_seconds() {
  const std::lock_guard lock(mutex_);
  while (!pending_.empty()) accumulate_oldest();
  return std::exchange(seconds_, {});
}

void Profiler::accumulate_oldest() {
  const auto& [stage, first, last] = pending_.front();
  last.wait();
  const cl_ulong nanoseconds =
      last.getProfilingInfo<CL_PROFILING_COMMAND_END>() - first.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  seconds_[std::string(stage)] += 1e-9 * static_cast<double>(nanoseconds);
  pending_.pop_front();
}

}  // namespace driftd
