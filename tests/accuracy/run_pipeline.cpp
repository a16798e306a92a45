#include "tests/accuracy/run_pipeline.hpp"

#include <atomic>

#include "tests/support/catch.hpp"
#include "tests/support/pipeline_options.hpp"
#include "tests/support/wait_until.hpp"

namespace driftd {

Pipeline& get_shared_pipeline() {
  // Leaked deliberately: the OpenCL driver may be unloaded before static destructors run.
  static auto* const pipeline = new Pipeline(make_test_options());
  return *pipeline;
}

SeriesEvaluation run_unbatched(const SyntheticSeries& series) {
  Pipeline pipeline(make_test_options({.batch_size = 1}));
  return evaluate_series(pipeline, series);
}

SeriesEvaluation run_in_full_batches(const SyntheticSeries& series, int batch_size) {
  PipelineOptions options = make_test_options({.batch_size = batch_size});
  options.enable_profiling = true;
  Pipeline pipeline(options);
  std::atomic<int> registered_count = 0;
  std::atomic<bool> are_all_submitted = false;
  std::vector<int> batch_start_indices;
  // Blocks the compute thread at the first frame, so that the other frames queue up.
  const auto on_registered = [&](const FrameId& /*id*/, const RegistrationResult& /*registration*/) {
    // This kernel is launched once per batch, before the callback of its first frame.
    if (pipeline.take_stage_seconds().contains("normalise_frames")) batch_start_indices.push_back(registered_count);
    ++registered_count;
    wait_until([&] { return are_all_submitted.load(); });
  };
  SeriesSession session = pipeline.open_series(series.options, series.frames.front().raw.get_format(), on_registered);
  const int frame_count = static_cast<int>(series.frames.size());
  REQUIRE(frame_count <= session.get_capacity());

  submit_synthetic_frame(session, series.frames.front());
  REQUIRE(wait_until([&] { return registered_count > 0; }));
  for (int index = 1; index < frame_count; ++index) submit_synthetic_frame(session, series.frames[index]);
  are_all_submitted = true;
  SeriesEvaluation evaluation;
  for (int index = 0; index < frame_count; ++index) evaluation.add_result(series, session.receive_result().value());

  std::vector<int> expected_start_indices{0};
  for (int index = 1; index < frame_count; index += batch_size) expected_start_indices.push_back(index);
  CHECK(batch_start_indices == expected_start_indices);
  return evaluation;
}

}  // namespace driftd
