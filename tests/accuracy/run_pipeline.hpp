// Registers synthetic series on the test device.
#pragma once

#include "daemon/benchmark/series_evaluation.hpp"

namespace driftd {

// The pipeline with default tuning that the tests share.
Pipeline& get_shared_pipeline();

inline SeriesEvaluation run_pipeline(const SyntheticSeries& series) {
  return evaluate_series(get_shared_pipeline(), series);
}
SeriesEvaluation run_unbatched(const SyntheticSeries& series);
// Processes the first frame alone and the others in batches of `batch_size`, and asserts that these batches formed.
// `series` must have one calibration and at most 4 * `batch_size` frames.
SeriesEvaluation run_in_full_batches(const SyntheticSeries& series, int batch_size);

}  // namespace driftd
