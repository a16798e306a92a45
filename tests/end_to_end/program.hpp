// Runs a program as a child process and captures its output.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/system/temporary_directory.hpp"

namespace driftd {

class Program {
 public:
  // `command` is looked up on the PATH; leading NAME=VALUE arguments set its environment.
  explicit Program(std::vector<std::string> command);
  // Kills the process if it is still running.
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  pid_t get_pid() const { return pid_; }
  bool is_running();
  // Returns the exit status, or the negated number of the terminating signal.
  int wait();
  // Standard output and error so far.
  std::string read_output() const { return read_text_file(directory_ / "output"); }

  static std::string read_text_file(const std::filesystem::path& file);

 private:
  TemporaryDirectory directory_;
  pid_t pid_ = 0;
  std::optional<int> exit_status_;
};

struct ProgramResult {
  int exit_status = 0;
  std::string output;
};

ProgramResult run_driftd(std::vector<std::string> arguments);

}  // namespace driftd
