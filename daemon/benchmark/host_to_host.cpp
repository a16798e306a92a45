// Pipeline throughput and latency, from a raw frame in host memory to the corrected frame and transform in host memory.

#include <algorithm>
#include <format>

#include "daemon/benchmark/pipeline_run.hpp"

namespace driftd {
namespace {

// Baseline time per frame: without registration or resampling, a GPU is limited by the host-device transfers.
double measure_unregistered_milliseconds(BenchmarkSetup setup, const Workload& workload) {
  setup.settings.registration.model = MotionModel::none;
  return PipelineRun(setup.settings, workload, PipelineRun::MemoryKind::pinned)
      .measure_milliseconds_per_frame(setup.duration_seconds / 2);
}

BenchmarkRow measure_sustained_row(std::string name, const BenchmarkSetup& setup, const Workload& workload) {
  const double baseline_milliseconds = measure_unregistered_milliseconds(setup, workload);
  BenchmarkRow row;
  {
    PipelineRun run(setup.settings, workload, PipelineRun::MemoryKind::pinned);
    row = run.make_row(std::move(name), run.measure_milliseconds_per_frame(setup.duration_seconds));
    row.note = std::format("{:.3f} ms without registration; SIFT registered {:.0f}%", baseline_milliseconds,
                           100 * (1 - run.get_accuracy().get_non_sift_fraction()));
  }
  // A separate run, because profiling adds overhead to every kernel launch.
  PipelineRun profiled_run(setup.settings, workload, PipelineRun::MemoryKind::pinned, true);
  profiled_run.measure_milliseconds_per_frame(setup.duration_seconds / 4);
  row.stage_milliseconds = profiled_run.get_stage_milliseconds();
  return row;
}

}  // namespace

BenchmarkRows run_sustained_benchmark(const BenchmarkSetup& setup) {
  return {measure_sustained_row("host to host", setup, Workload(setup.shape))};
}

BenchmarkRows run_fallback_benchmark(const BenchmarkSetup& setup) {
  return {measure_sustained_row("host to host, faint sample", setup,
                                Workload(setup.shape, Workload::Contrast::below_sift_threshold))};
}

BenchmarkRows run_latency_benchmark(const BenchmarkSetup& setup) {
  const Workload workload(setup.shape);
  // Frames received from a socket are in pageable memory.
  PipelineRun run(setup.settings, workload, PipelineRun::MemoryKind::pageable);
  std::vector<double> latencies;
  for (const Stopwatch stopwatch; stopwatch.get_elapsed_seconds() < setup.duration_seconds;)
    latencies.push_back(run.measure_latency());
  std::ranges::sort(latencies);
  BenchmarkRow row = run.make_row("one frame alone, 99th percentile", latencies[latencies.size() * 99 / 100]);
  row.note = std::format("median {:.3f} ms of {} frames", latencies[latencies.size() / 2], latencies.size());
  return {row};
}

}  // namespace driftd
