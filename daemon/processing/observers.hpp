#pragma once

#include <filesystem>
#include <functional>

#include "daemon/monitor/live_view.hpp"
#include "daemon/monitor/result_publisher.hpp"

namespace driftd {

// Who follows the results of a SeriesProcessor. Each may be null, is called on a worker thread and must not block.
struct ProcessorObservers {
  LiveView* live_view = nullptr;
  ResultPublisher* publisher = nullptr;
  std::function<void(std::int64_t frame_number, const RegistrationResult&)> on_registered;
  std::function<void(const std::filesystem::path& file, std::int64_t frame_count)> on_finished;
  std::function<void()> on_failure;  // push_event and finish throw the cause from now on
};

}  // namespace driftd
