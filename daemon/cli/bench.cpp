#include <algorithm>
#include <print>

#include "daemon/benchmark/report.hpp"
#include "daemon/cli/benchmark_arguments.hpp"
#include "daemon/processing/environment.hpp"
#include "daemon/system/temporary_directory.hpp"

namespace driftd {
namespace {

struct Benchmark {
  std::string name;
  BenchmarkRows (*measure)(const BenchmarkSetup&);
  bool is_default = true;
  bool depends_on_size = true;
};

std::vector<Benchmark> list_benchmarks() {
  return {
      {"sustained", run_sustained_benchmark},
      {"latency", run_latency_benchmark},
      {"fallback", run_fallback_benchmark},
      {"sockets", run_socket_benchmark},
      {.name = "streams", .measure = run_stream_benchmark, .is_default = false},
      {"readers", run_reader_benchmark},
      {"writers", run_writer_benchmark},
      {.name = "start", .measure = run_startup_benchmark, .depends_on_size = false},
      {.name = "long-series", .measure = run_long_series_benchmark, .is_default = false, .depends_on_size = false},
      {.name = "accuracy", .measure = run_accuracy_benchmark, .is_default = false, .depends_on_size = false},
  };
}

struct BenchmarkRequest {
  BenchmarkArguments arguments;
  std::vector<std::string> selected_names;
  std::string scratch_parent_directory = "/dev/shm";
  bool prints_json = false;

  bool is_selected(const Benchmark& benchmark) const {
    return selected_names.empty() ? benchmark.is_default : std::ranges::count(selected_names, benchmark.name) > 0;
  }
};

int run_benchmarks(const BenchmarkRequest& request) {
  std::vector<BenchmarkSetup> setups = request.arguments.make_setups();
  const DeviceInfo device = make_pipeline_options(setups.front().settings).device;
  if (!request.prints_json) std::print("{}", format_benchmark_heading(device));
  BenchmarkRows rows;
  for (const Benchmark& benchmark : list_benchmarks()) {
    if (!request.is_selected(benchmark)) continue;
    for (BenchmarkSetup& setup : std::span(setups).first(benchmark.depends_on_size ? setups.size() : 1)) {
      const TemporaryDirectory directory(request.scratch_parent_directory);
      setup.scratch_directory = directory.get_path();
      for (const BenchmarkRow& row : benchmark.measure(setup)) {
        rows.push_back(row);
        if (!request.prints_json) std::print("{}", format_benchmark_row(row));
      }
      std::fflush(stdout);
    }
  }
  if (request.prints_json) std::print("{}", format_benchmark_json(device, rows));
  return std::ranges::any_of(rows, [](const BenchmarkRow& row) { return row.lost_count.value_or(0) != 0; }) ? 1 : 0;
}

}  // namespace

void add_bench_command(CLI::App& program, int& exit_status) {
  const auto request = std::make_shared<BenchmarkRequest>();
  std::vector<std::string> names;
  for (const Benchmark& benchmark : list_benchmarks()) names.push_back(benchmark.name);
  CLI::App& command = *program.add_subcommand("bench", "Measure speed and accuracy on simulated frames");
  request->arguments.add_options(command);
  command.add_option("--only", request->selected_names, "Benchmarks to run")
      ->transform(CLI::IsMember(names, CLI::ignore_case));
  command.add_option("--folder", request->scratch_parent_directory, "Directory for temporary files")
      ->capture_default_str();
  command.add_option("--listen", request->arguments.listen_address, "Monitor address during the socket benchmarks")
      ->capture_default_str();
  command.add_flag("--json", request->prints_json, "Print JSON instead of a table");
  command.callback([request, &exit_status] { exit_status = run_benchmarks(*request); });
}

}  // namespace driftd
