// Sparse samples of one or a few objects, and registration regions around them.
#include "tests/accuracy/run_pipeline.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

constexpr Point bead_position{140, 100};

// A negative `absorbance` makes the bead brighter than the background.
void append_bead_frames(SyntheticSeries& series, double radius, float absorbance) {
  const auto truth = series.generate_motion(10, 2);
  series.append_frames(truth, [&](int index) {
    return make_disc_image(series.frame_shape, truth[index](bead_position), radius, absorbance);
  });
}

}  // namespace

TEST_CASE("Background noise does not dominate the fit of a single bead", "[accuracy]") {
  SyntheticSeries series({301, 399}, GENERATE(300, 4000));
  append_bead_frames(series, 4, 2);
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 10);
  CHECK(evaluation.compute_max_error() < 0.2);
  CHECK(evaluation.compute_rms_error() < 2 * evaluation.compute_rms_uncertainty());
}

TEST_CASE("An object covering about 1% of the frame is not distorted by the intensity range", "[accuracy]") {
  const double radius = GENERATE(12.0, 12.5, 13.0);
  SyntheticSeries series;
  append_bead_frames(series, radius, GENERATE(2.5F, -2.0F));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(radius);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 10);
  CHECK(evaluation.compute_max_error() < 0.08);
}

TEST_CASE("A region around a single bead is sufficient for registration", "[accuracy]") {
  const auto [radius, region_size] = GENERATE(std::pair{3, 32}, std::pair{7, 50});
  SyntheticSeries series;
  series.options.registration.region = Region{100 - region_size / 2, 140 - region_size / 2, {region_size, region_size}};
  append_bead_frames(series, radius, GENERATE(1.5F, -2.0F));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(radius);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 10);
  CHECK(evaluation.compute_max_error() < 0.1);
}

TEST_CASE("The uncertainty of a rotation measured in a region is valid over the whole frame", "[accuracy]") {
  const double dose = GENERATE(100, 4000);
  SyntheticSeries series({601, 703}, dose);
  series.options.registration.model = MotionModel::rigid;
  series.options.registration.region = Region{20, 20, {70, 70}};
  series.append_frames(series.generate_motion(10, 1), Specimen::make_grains(series.frame_shape, 5));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.compute_max_error() < 1);
  if (dose > 1000) {
    CHECK(evaluation.count_status(RegistrationStatus::aligned) == 10);
    CHECK(evaluation.compute_rms_error() < 2 * evaluation.compute_rms_uncertainty());
  } else {
    CHECK(evaluation.count_status(RegistrationStatus::too_few_features) == 9);
  }
}

TEST_CASE("A blinking cell is not matched to another cell over a stationary noisy background", "[accuracy]") {
  const int seed = GENERATE(1, 2, 3);
  SyntheticSeries series({128, 256}, 20, seed);
  const Image background = Specimen::make_grains(series.frame_shape, seed).render_view(series.frame_shape, {});
  const std::array<Point, 2> cell_centres{{{60, 50}, {170, 80}}};
  series.append_frames(std::vector<AffineTransform>(6), [&](int index) {
    return combine_images(
        background, make_disc_image(series.frame_shape, cell_centres.at(index % 2), 7, -2.5F),
        [](float background_value, float cell_value) { return 0.7F * background_value + cell_value; });
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 3);
  CHECK(evaluation.compute_max_error() < 1);
}

}  // namespace driftd
