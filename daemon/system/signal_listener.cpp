#include "daemon/system/signal_listener.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

namespace driftd {
namespace {

int open_signalfd() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed log pipe and a limit on file size must cause EPIPE and EFBIG, not terminate the process.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

}  // namespace

SignalListener::SignalListener() : descriptor_(open_signalfd(), "signalfd") {}

SignalListener::Events SignalListener::wait_for_events(std::chrono::milliseconds timeout, int other_descriptor) const {
  std::array poll_descriptors{pollfd{descriptor_.get(), POLLIN, 0}, pollfd{other_descriptor, POLLIN, 0}};
  poll(poll_descriptors.data(), poll_descriptors.size(), static_cast<int>(timeout.count()));
  Events events{.is_readable = (poll_descriptors[1].revents & POLLIN) != 0};
  for (signalfd_siginfo signal{}; read(descriptor_.get(), &signal, sizeof signal) > 0;) {
    (signal.ssi_signo == SIGHUP ? events.is_reload_requested : events.is_stop_requested) = true;
  }
  return events;
}

}  // namespace driftd
