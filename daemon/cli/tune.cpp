#include <cmath>
#include <print>

#include "daemon/benchmark/pipeline_run.hpp"
#include "daemon/cli/benchmark_arguments.hpp"
#include "daemon/processing/environment.hpp"

namespace driftd {
namespace {

constexpr double max_tuning_time_ratio = 0.97;  // a gain below 3% may be measurement noise

struct TuningParameter {
  std::string_view key;
  int Tuning::* member;
  std::vector<int> values;
};

std::vector<TuningParameter> list_tuning_parameters(const DeviceInfo& device) {
  return {{"batch", &Tuning::batch_size, {1, 2, 4, 8, 16, 32, 64, 128}},
          {"group_size", &Tuning::group_size, device.is_gpu ? std::vector{32, 64, 128} : std::vector<int>{}},
          {"lanes", &Tuning::vector_width, device.is_gpu ? std::vector{4} : std::vector{4, 8}},
          {"staging_threads", &Tuning::upload_thread_count, {1, 2, 4, 8}}};
}

struct TuningTrial {
  Image corrected_frame;
  BenchmarkRow row;
};

TuningTrial run_tuning_trial(BenchmarkSetup setup, const Workload& workload, const Tuning& tuning) {
  setup.settings.tuning = tuning;
  PipelineRun run(setup.settings, workload, PipelineRun::MemoryKind::pageable);
  Image corrected_frame = run.correct_next_frame();
  return {std::move(corrected_frame), run.make_row("", run.measure_milliseconds_per_frame(setup.duration_seconds))};
}

bool matches_baseline(const TuningTrial& trial, const TuningTrial& baseline) {
  std::size_t mismatch_count = 0;
  for (std::size_t index = 0; index < trial.corrected_frame.pixels.size(); ++index) {
    const float value = trial.corrected_frame.pixels[index];
    const float expected = baseline.corrected_frame.pixels[index];
    mismatch_count +=
        std::isnan(value) != std::isnan(expected) || std::abs(value - expected) > 1e-3 * (1 + std::abs(expected)) ? 1
                                                                                                                  : 0;
  }
  return mismatch_count == 0 && trial.row.lost_count == 0 &&
         (trial.row.unaligned_count == 0 || baseline.row.unaligned_count != 0) &&
         trial.row.error_px.value_or(0) <= 2 * baseline.row.error_px.value_or(0) + 0.01;
}

int run_tune(const BenchmarkArguments& arguments) {
  const BenchmarkSetup setup = arguments.make_setups().front();
  const DeviceInfo device = make_pipeline_options(setup.settings).device;
  const Workload workload(setup.shape);
  Tuning best_tuning{.pool_mib = setup.settings.tuning.pool_mib};
  const TuningTrial baseline = run_tuning_trial(setup, workload, best_tuning);
  double best_milliseconds = baseline.row.milliseconds;
  std::print(stderr, "defaults: {:.3f} ms\n", best_milliseconds);
  for (const TuningParameter& parameter : list_tuning_parameters(device)) {
    for (const int value : parameter.values) {
      Tuning tuning = best_tuning;
      tuning.*parameter.member = value;
      const TuningTrial trial = run_tuning_trial(setup, workload, tuning);
      const bool is_correct = matches_baseline(trial, baseline);
      std::print(stderr, "{} {}: {:.3f} ms{}\n", parameter.key, value, trial.row.milliseconds,
                 is_correct ? "" : ", but its output differs");
      if (!is_correct || trial.row.milliseconds > max_tuning_time_ratio * best_milliseconds) continue;
      best_tuning = tuning;
      best_milliseconds = trial.row.milliseconds;
    }
  }
  std::print("# {} x {} on {}: {:.3f} ms per frame; {:.3f} with the defaults (0 = default)\ntuning:\n  ring_mib: {}\n",
             setup.shape.row_count, setup.shape.column_count, device.name, best_milliseconds, baseline.row.milliseconds,
             best_tuning.pool_mib);
  for (const TuningParameter& parameter : list_tuning_parameters(device))
    std::print("  {}: {}\n", parameter.key, best_tuning.*parameter.member);
  return 0;
}

}  // namespace

void add_tune_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<BenchmarkArguments>(BenchmarkArguments{.duration_seconds = 1});
  CLI::App& command =
      *program.add_subcommand("tune", "Search the `tuning:` values for this device, and print them as YAML");
  arguments->add_options(command);
  command.callback([arguments, &exit_status] { exit_status = run_tune(*arguments); });
}

}  // namespace driftd
