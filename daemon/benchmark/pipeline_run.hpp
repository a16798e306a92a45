#pragma once

#include "daemon/benchmark/workload.hpp"
#include "pipeline/execution/pipeline.hpp"

namespace driftd {

// Processes `workload` as one series in a dedicated pipeline, from host memory to host memory.
class PipelineRun {
 public:
  enum class MemoryKind { pinned, pageable };

  PipelineRun(const Settings& settings, const Workload& workload, MemoryKind memory_kind,
              bool enable_profiling = false);

  // Saturates the pipeline for about `duration_seconds`. Returns the mean time per frame.
  double measure_milliseconds_per_frame(double duration_seconds);
  // Processes one frame. Returns the milliseconds from its submission to its registration result.
  double measure_latency();
  // Processes one frame and returns a copy of the corrected pixels.
  Image correct_next_frame();

  BenchmarkRow make_row(std::string name, double milliseconds) const {
    return accuracy_.make_row(std::move(name), milliseconds, submitted_count_);
  }
  const AccuracyAccumulator& get_accuracy() const { return accuracy_; }
  // Device time per frame by stage, in the last measure_milliseconds_per_frame(). Requires `enable_profiling`.
  const std::map<std::string, double>& get_stage_milliseconds() const { return stage_milliseconds_; }

 private:
  void submit_next_frame();
  FrameResult receive_next_result();

  const Workload& workload_;
  ProcessingOptions options_;
  AccuracyAccumulator accuracy_;
  std::vector<RawFrame> frames_;
  std::int64_t submitted_count_ = 0;
  std::map<std::string, double> stage_milliseconds_;
  std::chrono::steady_clock::time_point registration_time_;  // of the latest frame
  Pipeline pipeline_;
  SeriesSession session_;
};

}  // namespace driftd
