// End-to-end service throughput: a child process sends over loopback TCP, and frames are counted when written.
#include <sys/socket.h>

#include <array>
#include <format>
#include <iterator>
#include <list>
#include <sstream>
#include <thread>

#include "daemon/benchmark/child_process.hpp"
#include "daemon/benchmark/pipeline_run.hpp"
#include "daemon/service/service.hpp"
#include "daemon/stream/encode.hpp"
#include "daemon/stream/sender.hpp"
#include "daemon/system/unix_socket.hpp"

namespace driftd {
namespace {

struct SocketBenchmarkOptions {
  std::string name;
  int socket_count = 1;
  std::int64_t frame_count = 0;
};

// Writes the space-separated endpoints to `control_socket`, waits for one byte on it, then sends the frames.
void send_workload(const Workload& workload, const SocketBenchmarkOptions& options, int control_socket) {
  std::vector<Sender> senders(options.socket_count);
  std::string endpoints;
  for (const Sender& sender : senders) endpoints += sender.get_endpoint() + " ";
  char start_signal = 0;
  if (write(control_socket, endpoints.data(), endpoints.size()) < 0 || read(control_socket, &start_signal, 1) != 1)
    return;
  for (std::int64_t frame_number = 0; frame_number < options.frame_count; ++frame_number) {
    const Frame frame{.raw = workload.get_exposures()[workload.get_exposure_index(frame_number)],
                      .number = frame_number};
    if (!senders[frame_number % options.socket_count].send(make_array_message(frame))) return;
  }
  for (Sender& sender : senders) sender.finish();
}

std::vector<std::string> read_endpoints(const FileDescriptor& control_socket) {
  std::array<char, 4096> text{};
  if (read(control_socket.get(), text.data(), text.size() - 1) <= 0) {
    throw std::runtime_error("the sender process reported no endpoints");
  }
  std::istringstream stream(text.data());
  return {std::istream_iterator<std::string>(stream), {}};
}

// Elapsed seconds at which 10%, 20%, ... of `frame_count` were written. Times out after 60 s without progress.
std::vector<double> measure_decile_times(const Service& service, std::int64_t frame_count) {
  std::vector<double> decile_seconds;
  const Stopwatch stopwatch;
  double last_progress_seconds = 0;
  for (std::uint64_t written_count = 0;
       decile_seconds.size() < 10 && stopwatch.get_elapsed_seconds() < last_progress_seconds + 60;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const std::uint64_t current_count = service.get_status().frames.written;
    if (current_count > written_count) last_progress_seconds = stopwatch.get_elapsed_seconds();
    written_count = current_count;
    while (decile_seconds.size() < 10 && 10 * written_count >= (decile_seconds.size() + 1) * frame_count)
      decile_seconds.push_back(last_progress_seconds);
  }
  decile_seconds.resize(10, stopwatch.get_elapsed_seconds());
  return decile_seconds;
}

BenchmarkRow measure_socket_to_file(const BenchmarkSetup& setup, const Workload& workload,
                                    const SocketBenchmarkOptions& options) {
  std::array<int, 2> socket_pair{-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socket_pair.data());
  const FileDescriptor control_socket(socket_pair[0], "socketpair");
  const FileDescriptor sender_socket(socket_pair[1], "socketpair");
  const ChildProcess sender([&] { send_workload(workload, options, sender_socket.get()); });

  Settings settings = workload.apply_simulated_calibration(setup.settings);
  settings.mode = SettingsMode::streaming;
  settings.input = {.endpoints = read_endpoints(control_socket), .queue_bytes = settings.input.queue_bytes};
  settings.output.directory = setup.scratch_directory / "stream";
  settings.monitor.control_socket = setup.scratch_directory / "control";
  settings.publish = {};
  AccuracyAccumulator accuracy(workload, settings.get_processing_options());
  Service service(settings, {.on_registered = [&](std::int64_t frame_number, const RegistrationResult& registration) {
                    accuracy.add_result(frame_number, registration);
                  }});
  service.start();
  if (write(control_socket.get(), "", 1) != 1) throw std::runtime_error("cannot signal the sender process to start");
  const std::vector<double> decile_seconds = measure_decile_times(service, options.frame_count);
  service.finish();
  std::filesystem::remove_all(settings.output.directory);

  const auto frame_count = static_cast<double>(options.frame_count);
  // The first decile is excluded: it includes the allocations at the start of a series.
  BenchmarkRow row = accuracy.make_row(
      options.name, 1000 * (decile_seconds[9] - decile_seconds[0]) / (0.9 * frame_count), options.frame_count);
  row.lost_count = options.frame_count - static_cast<std::int64_t>(service.get_status().frames.written);
  row.note =
      std::format("{} frames; {:.0f} frames/s in the first fifth, {:.0f} in the last", options.frame_count,
                  frame_count / 5 / decile_seconds[1], frame_count / 5 / (decile_seconds[9] - decile_seconds[7]));
  return row;
}

// Limited by `setup.duration_seconds` and by half of the free space in `setup.scratch_directory`, but at least 100.
std::int64_t estimate_benchmark_frame_count(const BenchmarkSetup& setup, const Workload& workload) {
  const double milliseconds =
      PipelineRun(setup.settings, workload, PipelineRun::MemoryKind::pageable).measure_milliseconds_per_frame(0.2);
  const double frame_bytes =
      4.0 *
      static_cast<double>(setup.settings.get_processing_options().get_output_shape(setup.shape).get_pixel_count());
  const double max_frame_count =
      static_cast<double>(std::filesystem::space(setup.scratch_directory).available) / 2 / frame_bytes;
  return std::max(
      static_cast<std::int64_t>(std::min(1000 * setup.duration_seconds / milliseconds / 2, max_frame_count)),
      std::int64_t{100});
}

}  // namespace

BenchmarkRows run_socket_benchmark(const BenchmarkSetup& setup) {
  const Workload workload(setup.shape);
  BenchmarkSetup binned_setup = setup;
  binned_setup.settings.correction.options.binning = {2, 2};
  return {
      measure_socket_to_file(setup, workload, {"socket to file", 1, estimate_benchmark_frame_count(setup, workload)}),
      measure_socket_to_file(
          binned_setup, workload,
          {"four sockets to file, binned 2 x 2", 4, estimate_benchmark_frame_count(binned_setup, workload)})};
}

BenchmarkRows run_long_series_benchmark(const BenchmarkSetup& setup) {
  BenchmarkSetup small_setup = setup;
  small_setup.shape = {64, 64};
  return {measure_socket_to_file(small_setup, Workload(small_setup.shape),
                                 {"a million small frames, socket to file", 1, 1'000'000})};
}

}  // namespace driftd
