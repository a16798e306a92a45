// The benchmarks of `driftd bench`. Each returns rows of the report.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/processing/settings.hpp"
#include "pipeline/execution/pipeline.hpp"

namespace driftd {

struct BenchmarkRow {
  std::string name;
  Shape shape;
  double milliseconds = 0;         // per frame, unless `name` states another quantity
  std::optional<double> error_px;  // RMS error relative to the true drift
  std::optional<std::int64_t> unaligned_count;
  std::optional<std::int64_t> lost_count;
  std::optional<std::int64_t> wrong_count;  // reported as aligned, but blank or more than 1 px off
  std::string note;
  std::map<std::string, double> stage_milliseconds;
};

struct BenchmarkSetup {
  Settings settings;
  Shape shape;
  double duration_seconds = 2;              // measurement duration per row
  std::filesystem::path scratch_directory;  // initially empty; the caller removes it
};

using BenchmarkRows = std::vector<BenchmarkRow>;

BenchmarkRows run_sustained_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_latency_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_fallback_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_socket_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_stream_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_reader_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_writer_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_startup_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_long_series_benchmark(const BenchmarkSetup& setup);
BenchmarkRows run_accuracy_benchmark(const BenchmarkSetup& setup);

PipelineOptions make_benchmark_pipeline_options(const Settings& settings, bool enable_profiling = false);

class Stopwatch {
 public:
  double get_elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
};

}  // namespace driftd
