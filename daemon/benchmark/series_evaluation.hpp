// Registers a synthetic series and compares the results with its ground truth.
#pragma once

#include "pipeline/execution/pipeline.hpp"
#include "pipeline/simulation/synthetic_series.hpp"

namespace driftd {

struct SeriesEvaluation {
  std::vector<RegistrationResult> registrations;
  std::vector<double> errors;  // RMS distance from the ground truth in pixels, for every frame, aligned or not
  std::vector<std::shared_ptr<const ReferenceImage>> references;

  // Appends the result of the next frame of `series`.
  void add_result(const SyntheticSeries& series, const FrameResult& result);

  int count_status(RegistrationStatus status) const;
  // Computed over aligned frames, in pixels. The RMS values exclude the first frame.
  // The maximum is 0 if no frame is aligned.
  double compute_rms_error() const;
  double compute_max_error() const;
  double compute_rms_uncertainty() const;
};

void submit_synthetic_frame(SeriesSession& session, const SyntheticFrame& frame);
SeriesEvaluation evaluate_series(Pipeline& pipeline, const SyntheticSeries& series);

}  // namespace driftd
