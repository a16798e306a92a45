#include "tests/end_to_end/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "tests/support/wait_until.hpp"

namespace driftd {

Program::Program(std::vector<std::string> command) {
  command.insert(command.begin(), "env");
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t index = 0; index < command.size(); ++index) argv[index] = command[index].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (directory_ / "output").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "posix_spawn");
}

Program::~Program() {
  if (!is_running()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Program::is_running() {
  if (int status = 0; !exit_status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return !exit_status_;
}

int Program::wait() {
  if (!wait_until([&] { return !is_running(); }))
    throw std::runtime_error("timeout waiting for exit: " + read_output());
  return *exit_status_;
}

std::string Program::read_text_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

ProgramResult run_driftd(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), DRIFTD_PROGRAM);
  Program program(std::move(arguments));
  const int status = program.wait();
  return {status, program.read_output()};
}

}  // namespace driftd
