#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "pipeline/opencl/opencl.hpp"

namespace driftd {

// Sums the device time of launches and copies by stage name. Thread-safe.
class Profiler {
 public:
  // Adds the time from the start of `first` to the end of `last`, whose queue must have profiling enabled.
  // `stage` must outlive the profiler.
  void add_interval(std::string_view stage, const cl::Event& first, const cl::Event& last);

  // Waits for the intervals added so far, returns their sums and resets them.
  std::map<std::string, double> take_seconds();

 private:
  struct Interval {
    std::string_view stage;
    cl::Event first;
    cl::Event last;
  };

  void accumulate_oldest();

  std::mutex mutex_;
  std::deque<Interval> pending_;
  std::map<std::string, double> seconds_;
};

}  // namespace driftd
