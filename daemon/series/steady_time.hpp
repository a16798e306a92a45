#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

namespace driftd {

using SteadyTime = std::chrono::steady_clock::time_point;

inline std::optional<SteadyTime> get_earlier_time(std::optional<SteadyTime> first, std::optional<SteadyTime> second) {
  return first && second ? std::min(first, second) : first ? first : second;
}

}  // namespace driftd
