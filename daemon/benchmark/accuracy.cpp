#include "daemon/benchmark/accuracy.hpp"

#include <cmath>
#include <format>

#include "daemon/benchmark/benchmark.hpp"

namespace driftd {
namespace {

BenchmarkRow make_accuracy_row(std::string_view name, std::string_view description, Shape shape,
                               const AccuracyScore& score) {
  return {.name = std::format("accuracy: {}", name),
          .shape = shape,
          .milliseconds = 1000 * score.pipeline_seconds / score.frame_count,
          .error_px = score.compute_mean_error(),
          .unaligned_count = score.rejected_count,
          .wrong_count = score.wrong_count,
          .note = std::format("{} frames; {}", score.frame_count, description)};
}

}  // namespace

AccuracyScore& AccuracyScore::operator+=(const AccuracyScore& other) {
  series_errors.append_range(other.series_errors);
  frame_count += other.frame_count;
  rejected_count += other.rejected_count;
  wrong_count += other.wrong_count;
  pipeline_seconds += other.pipeline_seconds;
  return *this;
}

double AccuracyScore::compute_mean_error() const {
  double log_sum = 0;
  for (const double error : series_errors) log_sum += std::log(error);
  return std::exp(log_sum / static_cast<double>(series_errors.size()));
}

AccuracyScore score_series(const std::vector<SyntheticFrame>& frames, const SeriesEvaluation& evaluation) {
  constexpr double max_error_px = 1;
  AccuracyScore score;
  double squared_error_sum = 0;
  for (std::size_t index = 1; index < frames.size(); ++index) {
    const bool is_aligned = evaluation.registrations[index].status == RegistrationStatus::aligned;
    const bool is_correct = is_aligned && !frames[index].is_blank && evaluation.errors[index] <= max_error_px;
    if (is_aligned && !is_correct) ++score.wrong_count;
    if (frames[index].is_blank) continue;
    ++score.frame_count;
    if (!is_aligned) ++score.rejected_count;
    squared_error_sum += std::pow(is_correct ? evaluation.errors[index] : max_error_px, 2);
  }
  score.series_errors = {std::sqrt(squared_error_sum / score.frame_count)};
  return score;
}

AccuracyScore measure_accuracy(Pipeline& pipeline, const AccuracyCondition& condition) {
  AccuracyScore score;
  for (const SyntheticSeries& series : generate_condition_series(condition)) {
    const Stopwatch stopwatch;
    score += score_series(series.frames, evaluate_series(pipeline, series));
    score.pipeline_seconds += stopwatch.get_elapsed_seconds();
  }
  return score;
}

BenchmarkRows run_accuracy_benchmark(const BenchmarkSetup& setup) {
  Pipeline pipeline(make_benchmark_pipeline_options(setup.settings));
  BenchmarkRows rows;
  AccuracyScore total;
  for (const AccuracyCondition& condition : list_accuracy_conditions()) {
    const AccuracyScore score = measure_accuracy(pipeline, condition);
    rows.push_back(make_accuracy_row(condition.name, condition.description, condition.frame_shape, score));
    total += score;
  }
  rows.push_back(make_accuracy_row("total", "all conditions", {}, total));
  return rows;
}

}  // namespace driftd
