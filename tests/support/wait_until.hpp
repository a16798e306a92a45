#pragma once

#include <chrono>
#include <thread>

namespace driftd {

// Polls `condition` until it is true; returns false on timeout. The timeout allows for a kernel build on a busy host.
template <class Condition>
bool wait_until(Condition&& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(3);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace driftd
