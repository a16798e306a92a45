// Startup time and idle CPU usage of `driftd run`.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <ctime>
#include <format>
#include <fstream>
#include <thread>

#include "daemon/benchmark/benchmark.hpp"
#include "daemon/benchmark/child_process.hpp"
#include "daemon/stream/sender.hpp"
#include "daemon/system/unix_socket.hpp"

namespace driftd {
namespace {

// Waits for the sd_notify message READY=1 on `notify_socket`. Throws on a timeout or receive error.
void wait_until_ready(const FileDescriptor& notify_socket) {
  constexpr int timeout_ms = 300'000;
  for (pollfd poll_request{notify_socket.get(), POLLIN}; poll(&poll_request, 1, timeout_ms) == 1;) {
    std::array<char, 1024> text{};
    if (recv(notify_socket.get(), text.data(), text.size() - 1, 0) < 0) break;
    if (std::string_view(text.data()).contains("READY=1")) return;
  }
  throw std::runtime_error(std::format("`driftd run` did not report READY=1 (timeout {} ms)", timeout_ms));
}

double get_process_cpu_seconds(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(pid, &clock);
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

BenchmarkRow measure_startup(const BenchmarkSetup& setup, double idle_seconds) {
  const Sender idle_sender;
  const std::string config_path = setup.scratch_directory / "start.yaml";
  const ConfigOverrides overrides{{"device", setup.settings.device},
                                  {"input.endpoint", idle_sender.get_endpoint()},
                                  {"output.directory", "start"},
                                  {"monitor.listen", "none"},
                                  {"monitor.control", "control"}};
  std::ofstream(config_path) << read_settings(ConfigSection::parse("", config_path, overrides)).yaml;

  const FileDescriptor notify_socket = make_unix_socket(SOCK_DGRAM);
  const std::string socket_name = std::format("driftd-bench-{}", getpid());
  sockaddr_un address{AF_UNIX};
  socket_name.copy(&address.sun_path[1], socket_name.size());
  if (bind(notify_socket.get(), reinterpret_cast<sockaddr*>(&address),
           offsetof(sockaddr_un, sun_path) + 1 + socket_name.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "bind");
  }

  const Stopwatch stopwatch;
  const ChildProcess daemon([&] {
    setenv("NOTIFY_SOCKET", ("@" + socket_name).c_str(), 1);
    if (std::freopen("/dev/null", "w", stderr) == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return;
    execl("/proc/self/exe", "driftd", "run", config_path.c_str(), nullptr);
  });
  wait_until_ready(notify_socket);
  BenchmarkRow row{.name = "warm start to ready", .milliseconds = 1000 * stopwatch.get_elapsed_seconds()};
  const double initial_cpu_seconds = get_process_cpu_seconds(daemon.get_pid());
  std::this_thread::sleep_for(std::chrono::duration<double>(idle_seconds));
  row.note = std::format("then idle at {:.2f}% of a core",
                         100 * (get_process_cpu_seconds(daemon.get_pid()) - initial_cpu_seconds) / idle_seconds);
  return row;
}

}  // namespace

BenchmarkRows run_startup_benchmark(const BenchmarkSetup& setup) {
  measure_startup(setup, 0.01);  // populates the kernel cache
  return {measure_startup(setup, setup.duration_seconds)};
}

}  // namespace driftd
