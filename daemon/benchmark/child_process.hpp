#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <system_error>

namespace driftd {

// Runs `child_main` in a forked process. The destructor sends it SIGTERM and waits for it to exit.
class ChildProcess {
 public:
  explicit ChildProcess(const std::function<void()>& child_main) : pid_(fork()) {
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      child_main();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "driftd: %s\n", error.what());
    }
    _exit(0);
  }
  ~ChildProcess() {
    kill(pid_, SIGTERM);
    waitpid(pid_, nullptr, 0);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  pid_t get_pid() const { return pid_; }

 private:
  pid_t pid_;
};

}  // namespace driftd
