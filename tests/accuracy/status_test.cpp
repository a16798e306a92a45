// Motion models, registration statuses and the options that constrain the fit.
#include "tests/accuracy/run_pipeline.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/pipeline_options.hpp"

namespace driftd {

TEST_CASE("Each motion model recovers its transform and applies no additional degrees of freedom", "[accuracy]") {
  const MotionModel model =
      GENERATE(MotionModel::translation, MotionModel::rigid, MotionModel::similarity, MotionModel::affine);
  SyntheticSeries series;
  series.options.registration.model = model;
  series.append_frames(
      series.generate_motion(6, 3, model >= MotionModel::rigid ? 4 : 0, model >= MotionModel::similarity ? 0.03 : 0,
                             model == MotionModel::affine ? 0.02 : 0),
      Specimen::make_grains(series.frame_shape, 1));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 6);
  CHECK(evaluation.compute_rms_error() < 0.015);
  const auto& matrix = evaluation.registrations.back().transform.matrix;
  CHECK((matrix[1] == 0) == (model == MotionModel::translation));
  CHECK((std::abs(matrix[0] * matrix[4] - matrix[1] * matrix[3] - 1) < 1e-6) == (model <= MotionModel::rigid));
  CHECK((std::abs(matrix[1] + matrix[3]) < 1e-6) == (model <= MotionModel::similarity));
}

TEST_CASE("A frame rotated by 110 degrees or scaled by 1.5 is aligned", "[accuracy]") {
  SyntheticSeries series({301, 333});
  series.options.registration.model = MotionModel::similarity;
  const Point centre = get_centre(series.frame_shape);
  series.append_frames({{},
                        AffineTransform::make_similarity(centre, 1.9199, 1, {3, -2}),
                        AffineTransform::make_similarity(centre, 0, 1.5, {3, -2})},
                       Specimen::make_grains(series.frame_shape, 2));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 3);
  CHECK(evaluation.compute_max_error() < 0.1);
}

TEST_CASE("Model auto switches permanently to rigid when it detects a rotation", "[accuracy]") {
  SyntheticSeries series;
  auto truth = series.generate_motion(9, 1.5);
  truth[4] = truth[4] * AffineTransform::make_similarity(get_centre(series.frame_shape), 0.01, 1, {});
  series.append_frames(truth, Specimen::make_grains(series.frame_shape, 3));
  const SeriesEvaluation evaluation = run_pipeline(series);
  for (int index = 0; index < 9; ++index)
    CHECK(evaluation.registrations[index].model == (index < 4 ? MotionModel::translation : MotionModel::rigid));
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 9);
  CHECK(evaluation.compute_max_error() < 0.02);
  CHECK(evaluation.registrations[4].rotation == Approx(0.573).margin(0.01));
}

TEST_CASE("Model auto does not report a frame as aligned while noise partly masks its rotation", "[accuracy]") {
  const double dose = GENERATE(30, 60);
  const int seed = GENERATE(1, 2, 3);
  SyntheticSeries series({129, 255}, dose, seed);
  auto truth = series.generate_motion(12, 1);
  add_rotation(truth, get_centre(series.frame_shape), [](int index) { return 0.003 * index; });
  series.append_frames(truth, make_spot_specimen(series.frame_shape, 40, 6, seed));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(dose, seed);
  CHECK(evaluation.compute_max_error() < 1);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 6);
  CHECK(evaluation.registrations.back().model == MotionModel::rigid);
}

TEST_CASE("Model auto switches to rigid for a small persistent rotation, also after a reference update", "[accuracy]") {
  const auto [updates_reference, dose, first_rotated_index, angle, seed] =
      GENERATE(table<bool, int, int, double, int>({{false, 80, 1, 0.005, 4}, {true, 40, 12, 0.007, 3}}));
  SyntheticSeries series({129, 255}, dose, seed);
  // Without a flat, a noisy first reference is replaced by a mean.
  if (updates_reference) series.calibration = std::make_shared<const Calibration>();
  auto truth = series.generate_motion(30, 1);
  add_rotation(truth, get_centre(series.frame_shape),
               [&](int index) { return index < first_rotated_index ? 0 : angle; });
  series.append_frames(truth, make_spot_specimen(series.frame_shape, 40, 6, seed));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(updates_reference);
  CHECK((evaluation.references.size() > 1) == updates_reference);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 24);
  CHECK(evaluation.registrations[20].model == MotionModel::rigid);
}

TEST_CASE("Noisy frames do not propagate a rotation into the mean reference", "[accuracy]") {
  const int seed = GENERATE(1, 3, 4);
  SyntheticSeries series({129, 255}, 3, seed);
  series.calibration = std::make_shared<const Calibration>(Calibration{.dark = series.calibration->dark});
  auto truth = series.generate_motion(30, 0.7);
  add_rotation(truth, get_centre(series.frame_shape), [](int index) { return index < 1 ? 0 : 0.016; });
  series.append_frames(truth, Specimen::make_grains(series.frame_shape, seed));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(seed);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 10);
  CHECK(evaluation.compute_max_error() < 1);
}

TEST_CASE("A rotation measured in a region is evaluated over the whole frame", "[accuracy]") {
  const auto [dose, seed, max_error] = GENERATE(table<double, int, double>({{200, 2, 1}, {1000, 3, 0.7}}));
  SyntheticSeries series({601, 703}, dose, seed);
  series.options.registration.region = Region{20, 20, {96, 96}};
  series.options.registration.max_drift = 12;
  auto truth = series.generate_motion(12, 1);
  add_rotation(truth, {68, 68}, [](int index) { return 0.0004 * index; });
  series.append_frames(truth, Specimen::make_grains(series.frame_shape, seed));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(dose);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 5);
  CHECK(evaluation.compute_max_error() < max_error);
}

TEST_CASE("Model auto reports scale and shear without correcting them", "[accuracy]") {
  SyntheticSeries series;
  const Point centre = get_centre(series.frame_shape);
  const AffineTransform shear{{1, 0.01, -0.01 * centre.y, 0.01, 1, -0.01 * centre.x}};
  series.append_frames({{}, AffineTransform::make_similarity(centre, 0, 1.02, {2, -3}) * shear},
                       Specimen::make_grains(series.frame_shape, 4));
  const RegistrationResult registration = run_pipeline(series).registrations.back();
  CHECK(registration.status == RegistrationStatus::aligned);
  CHECK(compute_rms_distance(registration.transform, AffineTransform::make_translation({2, -3}), series.frame_shape) <
        0.02);
  CHECK(registration.scale == Approx(1.02).margin(3e-4));
  CHECK(registration.shear == Approx(0.01).margin(3e-4));
}

TEST_CASE("A rejected frame reports the reason and keeps the last valid transform", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.max_drift = 20;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 5);
  const AffineTransform last_valid_transform = AffineTransform::make_translation({3, -2});
  series.append_frames({{}, last_valid_transform}, specimen);
  series.append_frames({last_valid_transform}, [&](int /*index*/) { return make_filled_image(series.frame_shape, 0); });
  series.append_frames({last_valid_transform},
                       [&](int /*index*/) { return make_filled_image(series.frame_shape, INFINITY); });
  series.append_frames({last_valid_transform}, Specimen::make_grains(series.frame_shape, 6));
  series.append_frames({AffineTransform::make_translation({18, 18}), AffineTransform::make_translation({5, 5})},
                       specimen);
  const SeriesEvaluation evaluation = run_pipeline(series);
  const std::vector expected{
      RegistrationStatus::aligned, RegistrationStatus::aligned,          RegistrationStatus::blank,
      RegistrationStatus::blank,   RegistrationStatus::too_few_features, RegistrationStatus::beyond_limit,
      RegistrationStatus::aligned};
  for (std::size_t index = 0; index < expected.size(); ++index) {
    CAPTURE(index);
    CHECK(evaluation.registrations[index].status == expected[index]);
    if (expected[index] != RegistrationStatus::aligned)
      CHECK(evaluation.registrations[index].transform == evaluation.registrations[1].transform);
  }
  CHECK(evaluation.compute_max_error() < 0.02);
}

TEST_CASE("max_drift limits the applied shift", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.model = MotionModel::translation;
  series.options.registration.region = Region{10, 10, {80, 80}};
  series.options.registration.max_drift = 4;
  const auto make_centred_rotation = [&](double angle) {
    return AffineTransform::make_similarity(get_centre(series.frame_shape), angle, 1, {});
  };
  series.append_frames({{}, make_centred_rotation(0.02), make_centred_rotation(0.07)},
                       Specimen::make_grains(series.frame_shape, 5));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations[1].status == RegistrationStatus::aligned);
  CHECK(evaluation.registrations[2].status == RegistrationStatus::beyond_limit);
}

TEST_CASE("An unrelated sample or a fixed pattern alone is never reported as aligned", "[accuracy]") {
  const int spot_count = GENERATE(3, 10, 100);
  SyntheticSeries series;
  const Image pattern = make_fixed_pattern(series.frame_shape, GENERATE(0.0001F, 0.02F));
  series.append_frames(std::vector<AffineTransform>(8), [&](int index) {
    return combine_images(make_spot_specimen(series.frame_shape, index == 1 ? 0 : spot_count, 5, index)
                              .render_view(series.frame_shape, {}),
                          pattern, std::plus());
  });
  CAPTURE(spot_count);
  CHECK(run_pipeline(series).count_status(RegistrationStatus::aligned) == 1);
}

TEST_CASE("Stripes do not constrain the shift parallel to them", "[accuracy]") {
  SyntheticSeries series;
  Specimen specimen = Specimen::make_grains(series.frame_shape, 7);
  Image& image = specimen.absorbance;
  for (int y = 1; y < image.shape.row_count; ++y)
    std::copy_n(&image.at(0, 0), image.shape.column_count, &image.at(y, 0));
  series.append_frames(series.generate_motion(5, 4), specimen);
  CHECK(run_pipeline(series).count_status(RegistrationStatus::aligned) == 1);
}

TEST_CASE("A region or a mask restricts the pixels used in the fit", "[accuracy]") {
  SyntheticSeries series;
  const auto truth = series.generate_motion(6, 3);
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 8);
  // Most of the frame is a stationary overlay.
  const Image overlay = Specimen::make_grains(series.frame_shape, 9).render_view(series.frame_shape, {});
  Image mask = make_filled_image(series.frame_shape, 0);
  for (int y = 0; y < mask.shape.row_count; ++y) std::fill_n(&mask.at(y, 0), 170, 1);
  series.append_frames(truth, [&](int index) {
    Image image = specimen.render_view(series.frame_shape, truth[index]);
    for (int y = 0; y < mask.shape.row_count; ++y)
      std::copy_n(&overlay.pixels[y * mask.shape.column_count], 170, &image.at(y, 0));
    return image;
  });
  SECTION("region") { series.options.registration.region = Region{60, 185, {70, 60}}; }
  SECTION("mask") { series.options.registration.mask = std::make_shared<const Image>(mask); }
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 6);
  CHECK(evaluation.compute_rms_error() < 0.03);
}

TEST_CASE("Transforms are in pixels of the cropped, binned frame, also for large frames", "[accuracy]") {
  const Shape binning = GENERATE(Shape{1, 1}, Shape{2, 3});
  SyntheticSeries series({1301, 1407});
  series.options.correction = {.roi = Region{11, 20, {1280, 1381}}, .binning = binning};
  series.append_frames(series.generate_motion(3, 5), Specimen::make_grains(series.frame_shape, 10));
  for (SyntheticFrame& frame : series.frames) {
    frame.truth = AffineTransform::make_translation(
        {frame.truth.matrix[2] / binning.column_count, frame.truth.matrix[5] / binning.row_count});
  }
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 3);
  CHECK(evaluation.compute_rms_error() < 0.01);
}

TEST_CASE("A rotation is reported as a pure rotation under anisotropic binning", "[accuracy]") {
  SyntheticSeries series({201, 400});
  series.options.correction.binning = {1, 2};
  series.options.registration.model = GENERATE(MotionModel::automatic, MotionModel::rigid);
  const double angle = GENERATE(0.03, 0.001);
  series.append_frames({{}, AffineTransform::make_similarity(get_centre(series.frame_shape), angle, 1, {3, -2})},
                       Specimen::make_grains(series.frame_shape, 10));
  AffineTransform& truth = series.frames.back().truth;
  truth = to_binned_transform(truth, series.options.correction.binning);
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 2);
  CHECK(evaluation.compute_max_error() < 0.02);
  CHECK(evaluation.registrations.back().rotation == Approx(57.3 * angle).margin(0.01));
  CHECK(evaluation.registrations.back().shear == Approx(0).margin(3e-4));
}

TEST_CASE("Anisotropic binning does not inflate the uncertainty of a rotation", "[accuracy]") {
  SyntheticSeries series({200, 300}, 400);
  const Shape binning = GENERATE(Shape{1, 2}, Shape{4, 1});
  series.options.correction.binning = binning;
  series.options.registration.model = MotionModel::rigid;
  series.append_frames(series.generate_motion(16, 1, 0.5), Specimen::make_grains(series.frame_shape, 10));
  for (SyntheticFrame& frame : series.frames) frame.truth = to_binned_transform(frame.truth, binning);
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 16);
  CHECK(evaluation.compute_rms_uncertainty() < 2 * evaluation.compute_rms_error());
  CHECK(evaluation.compute_rms_error() < 2 * evaluation.compute_rms_uncertainty());
}

TEST_CASE("Registration results do not depend on the batch size", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.reference_frame_count = 3;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 11);
  series.append_frames(std::vector<AffineTransform>(2),
                       [&](int /*index*/) { return make_filled_image(series.frame_shape, 0); });
  series.append_frames(series.generate_motion(9, 2), specimen);
  series.append_frames(series.generate_motion(2, 2), Specimen::make_grains(series.frame_shape, 12));
  series.append_frames(series.generate_motion(9, 30, 3), specimen);
  series.frames[16].requests_reference = true;

  const SeriesEvaluation expected = run_unbatched(series);
  const SeriesEvaluation actual = run_in_full_batches(series, 7);
  REQUIRE(expected.references.size() >= 3);
  CHECK(expected.count_status(RegistrationStatus::aligned) == 18);
  for (std::size_t index = 0; index < expected.registrations.size(); ++index) {
    CAPTURE(index);
    CHECK(actual.registrations[index].transform == expected.registrations[index].transform);
    CHECK(actual.registrations[index].status == expected.registrations[index].status);
    CHECK(actual.registrations[index].reference_index == expected.registrations[index].reference_index);
  }
}

}  // namespace driftd
