// The scoring of `driftd bench --only accuracy`.
#pragma once

#include "daemon/benchmark/series_evaluation.hpp"
#include "pipeline/simulation/accuracy_conditions.hpp"

namespace driftd {

// The first frame of a series is the reference and is not scored. A blank frame counts only if it is wrong.
struct AccuracyScore {
  std::vector<double> series_errors;  // RMS in pixels; a frame that is rejected or more than 1 px off counts as 1 px
  int frame_count = 0;
  int rejected_count = 0;
  int wrong_count = 0;  // reported as aligned, but blank or more than 1 px off
  double pipeline_seconds = 0;

  AccuracyScore& operator+=(const AccuracyScore& other);
  // The geometric mean of `series_errors`.
  double compute_mean_error() const;
};

AccuracyScore score_series(const std::vector<SyntheticFrame>& frames, const SeriesEvaluation& evaluation);
// Generates, registers and scores one series per scene of `condition`.
AccuracyScore measure_accuracy(Pipeline& pipeline, const AccuracyCondition& condition);

}  // namespace driftd
