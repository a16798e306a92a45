// Sender options and the send loop, shared by `simulate` and `replay`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "daemon/cli/commands.hpp"
#include "daemon/events/events.hpp"

namespace driftd {

struct SenderArguments {
  std::string endpoint = "tcp://127.0.0.1:9999";
  bool should_connect = false;
  bool should_publish = false;
  std::string protocol = "stins";
  std::string compression = "none";
  double frame_rate = 0;

  // Adds the options that set the fields of this object.
  void add_options(CLI::App& command);
  // Sends `start`, `start.frame_count` frames from `get_frame`, and SeriesEnd. Blocks until all are transmitted.
  void send_series(const SeriesStart& start, const std::function<Frame(std::int64_t frame_number)>& get_frame) const;
};

}  // namespace driftd
