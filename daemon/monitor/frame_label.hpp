#pragma once

#include <chrono>
#include <cstdint>

namespace driftd {

struct FrameLabel {
  std::int64_t series_number = 0;  // counts from 1 since the start of the process
  std::int64_t frame_number = 0;   // assigned by the sender
  std::chrono::system_clock::time_point receive_time;
};

inline double to_unix_seconds(std::chrono::system_clock::time_point time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

}  // namespace driftd
