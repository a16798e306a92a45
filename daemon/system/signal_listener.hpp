#pragma once

#include <chrono>

#include "daemon/system/file_descriptor.hpp"

namespace driftd {

// Blocks SIGTERM, SIGINT and SIGHUP permanently and reports them as events. Construct it before starting any thread,
// so that every thread inherits the signal mask.
class SignalListener {
 public:
  struct Events {
    bool is_stop_requested = false;
    bool is_reload_requested = false;
    bool is_readable = false;
  };

  SignalListener();

  // Returns when a signal arrives, `other_descriptor` (ignored if negative) is readable, or `timeout` expires.
  Events wait_for_events(std::chrono::milliseconds timeout, int other_descriptor = -1) const;

 private:
  FileDescriptor descriptor_;
};

}  // namespace driftd
