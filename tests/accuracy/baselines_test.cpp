// Compares the accuracy benchmark with stored results. After an intended change, regenerate them on a CPU with
//   build/driftd bench --only accuracy --device cpu --json > tests/accuracy/baselines.json
// and update the table in docs/alignment.md. `accuracy_tests [baselines]` also runs the conditions that CTest omits.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

#include "daemon/benchmark/accuracy.hpp"
#include "tests/accuracy/run_pipeline.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

bool is_quick_condition(const AccuracyCondition& condition) {
  constexpr auto names = std::to_array<std::string_view>(
      {"clean", "low-dose", "rotation", "moving-part", "blanks", "fixed-pattern", "lattice-jumps"});
  return std::ranges::contains(names, condition.name);
}

void check_against_baseline(const AccuracyCondition& condition) {
  CAPTURE(condition.name);
  const auto baselines = nlohmann::json::parse(std::ifstream(DRIFTD_BASELINES)).at("rows");
  const auto baseline = std::find_if(baselines.begin(), baselines.end(), [&](const nlohmann::json& row) {
    return row.at("name") == "accuracy: " + condition.name;
  });
  REQUIRE(baseline != baselines.end());
  const AccuracyScore score = measure_accuracy(get_shared_pipeline(), condition);
  // Another device rounds differently. That changes the error slightly, and can change the status of a frame near a
  // threshold, which is allowed for only where the baseline has rejected frames.
  const int baseline_rejected_count = baseline->at("unaligned");
  CHECK(score.compute_mean_error() <= 1.15 * baseline->at("error_px").get<double>());
  CHECK(score.rejected_count <= baseline_rejected_count + divide_round_up(baseline_rejected_count, 10));
  CHECK(score.wrong_count <= baseline->at("wrong").get<int>());
}

}  // namespace

TEST_CASE("A rejected or wrong frame scores 1 px, and a blank frame is wrong only if aligned", "[accuracy]") {
  using enum RegistrationStatus;
  const std::vector<SyntheticFrame> frames{{}, {}, {}, {}, {}, {.is_blank = true}, {.is_blank = true}};
  SeriesEvaluation evaluation{.errors = {0, 0.1, 0.7, 5, 0.2, 0, 0}};
  for (const RegistrationStatus status : {aligned, aligned, aligned, aligned, ambiguous, blank, aligned})
    evaluation.registrations.push_back({.status = status});
  AccuracyScore score = score_series(frames, evaluation);
  const double expected_error = std::sqrt((0.01 + 0.49 + 1 + 1) / 4);
  CHECK(score.compute_mean_error() == Approx(expected_error));
  CHECK(score.frame_count == 4);
  CHECK(score.rejected_count == 1);
  CHECK(score.wrong_count == 2);

  score += AccuracyScore{.series_errors = {0.01}};
  CHECK(score.compute_mean_error() == Approx(std::sqrt(expected_error * 0.01)));
}

TEST_CASE("The quick conditions of the accuracy benchmark meet their baselines", "[accuracy][baselines]") {
  for (const AccuracyCondition& condition : list_accuracy_conditions())
    if (is_quick_condition(condition)) check_against_baseline(condition);
}

TEST_CASE("The other conditions of the accuracy benchmark meet their baselines", "[.][baselines]") {
  for (const AccuracyCondition& condition : list_accuracy_conditions())
    if (!is_quick_condition(condition)) check_against_baseline(condition);
}

}  // namespace driftd
