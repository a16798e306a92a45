// Registration in the presence of a pattern that is fixed on the detector.
#include <cmath>

#include "tests/accuracy/run_pipeline.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

// No flat. The fixed pattern has the sample's grain size and `strength` times its contrast.
SyntheticSeries make_grain_pattern_series(Shape frame_shape, const std::vector<AffineTransform>& truth,
                                          float strength) {
  SyntheticSeries series(frame_shape);
  series.calibration = std::make_shared<const Calibration>();
  const Specimen specimen = Specimen::make_grains(frame_shape, 1);
  const Image pattern = Specimen::make_grains(frame_shape, 2).render_view(frame_shape, {});
  series.append_frames(truth, [&](int index) {
    return combine_images(
        specimen.render_view(frame_shape, truth[index]), pattern,
        [&](float sample, float pattern_value) { return (sample + strength * pattern_value) / (1 + strength); });
  });
  return series;
}

// No flat. The fixed pattern has much higher contrast than the smooth sample.
SyntheticSeries make_smooth_sample_series(Shape frame_shape, const std::vector<AffineTransform>& truth) {
  SyntheticSeries series(frame_shape);
  series.calibration = std::make_shared<const Calibration>();
  const Specimen specimen = make_spot_specimen(frame_shape, 60, 12, 3);
  const Image fixed_pattern = make_fixed_pattern(frame_shape, 0.08F);
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(frame_shape, truth[index]), fixed_pattern,
                          [](float sample, float pattern_value) { return 0.1F * sample + pattern_value + 0.3F; });
  });
  return series;
}

// A stationary sample with a drifting, low-contrast structure in the beam.
void append_drifting_beam_frames(SyntheticSeries& series, const Specimen& specimen, const Specimen& beam) {
  const Image sample = specimen.render_view(series.frame_shape, {});
  const auto beam_drift = make_linear_drift(6, {0.9, 0.6});
  series.append_frames(std::vector<AffineTransform>(6), [&](int index) {
    return combine_images(sample, beam.render_view(series.frame_shape, beam_drift[index]),
                          [](float sample_value, float beam_value) { return sample_value + 0.3F * beam_value; });
  });
}

// Every frame but the reference is rejected, and for this reason.
void check_all_ambiguous(const SeriesEvaluation& evaluation) {
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 1);
  CHECK(evaluation.count_status(RegistrationStatus::ambiguous) == std::ssize(evaluation.registrations) - 1);
}

}  // namespace

TEST_CASE("A fixed pattern with the sample's contrast does not bias the shift towards zero", "[accuracy]") {
  const Shape frame_shape = GENERATE(Shape{128, 256}, Shape{401, 365});
  const float strength = GENERATE(0.6F, 1.0F);
  const SeriesEvaluation evaluation =
      run_pipeline(make_grain_pattern_series(frame_shape, make_linear_drift(8, {0.8, -0.5}), strength));
  CAPTURE(frame_shape.row_count, strength);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 8);
  CHECK(evaluation.compute_max_error() < 1);
  CHECK(evaluation.compute_rms_error() < 0.4);
}

TEST_CASE("A stationary sample with a fixed pattern is aligned at zero shift", "[accuracy]") {
  const SeriesEvaluation evaluation =
      run_pipeline(make_grain_pattern_series({193, 261}, std::vector<AffineTransform>(8), 1));
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 8);
  CHECK(evaluation.compute_max_error() < 0.02);
}

TEST_CASE("A large drift with a fixed pattern is never misregistered, at any batch size", "[accuracy]") {
  const SyntheticSeries series = make_grain_pattern_series({193, 261}, make_linear_drift(30, {0.9, 0.4}), 1);
  const SeriesEvaluation evaluation = run_unbatched(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) > 26);
  CHECK(evaluation.compute_max_error() < 0.7);
  CHECK(evaluation.errors == run_in_full_batches(series, 15).errors);
}

TEST_CASE("A drifting sample with a much stronger fixed pattern is not reported as stationary", "[accuracy]") {
  const SeriesEvaluation evaluation =
      run_pipeline(make_grain_pattern_series({193, 261}, make_linear_drift(12, {-1.1, 0.7}), 3));
  check_all_ambiguous(evaluation);
  CHECK(evaluation.compute_max_error() < 1);
}

TEST_CASE("A three-frame comparison detects a smooth sample moving under a fixed pattern, at any batch size",
          "[accuracy]") {
  const Shape frame_shape = GENERATE(Shape{128, 256}, Shape{193, 261});
  const SyntheticSeries series = make_smooth_sample_series(frame_shape, make_linear_drift(16, {0.9, -0.6}));
  const SeriesEvaluation evaluation = run_in_full_batches(series, 15);
  const SeriesEvaluation unbatched_evaluation = run_unbatched(series);
  for (std::size_t index = 0; index < evaluation.registrations.size(); ++index) {
    CAPTURE(frame_shape.row_count, index);
    CHECK(evaluation.registrations[index].status == unbatched_evaluation.registrations[index].status);
    if (index >= 8) CHECK(evaluation.registrations[index].status != RegistrationStatus::aligned);
  }
  CHECK(run_pipeline(make_smooth_sample_series(frame_shape, std::vector<AffineTransform>(40)))
            .count_status(RegistrationStatus::aligned) == 40);
}

TEST_CASE("Without a flat, a periodic fixed pattern is not mistaken for a stationary sample", "[accuracy]") {
  SyntheticSeries series({128, 256});
  series.calibration = std::make_shared<const Calibration>();
  const Image detector_pattern = make_lattice_specimen(series.frame_shape, 9.1, 0).render_view(series.frame_shape, {});
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 2);
  const auto truth = make_linear_drift(8, {0.9, -0.6});
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(series.frame_shape, truth[index]), detector_pattern,
                          [](float sample, float pattern_value) { return 0.15F * sample + pattern_value; });
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  check_all_ambiguous(evaluation);
  CHECK(evaluation.compute_max_error() < 1);
}

TEST_CASE("Without a flat, a jittering lattice is not mistaken for a fixed pattern", "[accuracy]") {
  SyntheticSeries series({256, 257});
  series.calibration = std::make_shared<const Calibration>();
  const Specimen atoms = make_lattice_specimen(series.frame_shape, GENERATE(9.1, 12.3), 30);
  series.append_frames(series.generate_motion(24, 0.1), atoms);
  CHECK(run_pipeline(series).count_status(RegistrationStatus::aligned) == 24);
}

TEST_CASE("Low-contrast stripes moving over a stationary sample are not mistaken for the sample", "[accuracy]") {
  const float amplitude = GENERATE(0.01F, 0.03F);
  SyntheticSeries series({128, 256});
  series.calibration = std::make_shared<const Calibration>();
  const Image sample = Specimen::make_grains(series.frame_shape, 2).render_view(series.frame_shape, {});
  series.append_frames(std::vector<AffineTransform>(16), [&](int index) {
    Image striped = sample;
    for (int y = 0; y < striped.shape.row_count; ++y) {
      const auto stripe_value = static_cast<float>(amplitude * std::sin(y / 3.0 + 0.7 * index));
      for (int x = 0; x < striped.shape.column_count; ++x) striped.at(y, x) += stripe_value;
    }
    return striped;
  });
  CAPTURE(amplitude);
  CHECK(run_pipeline(series).count_status(RegistrationStatus::aligned) == 16);
}

TEST_CASE("A new flat resets the fixed-pattern detection", "[accuracy]") {
  const Shape frame_shape{193, 261};
  SyntheticSeries series = make_grain_pattern_series(frame_shape, make_linear_drift(4, {0.8, -0.5}), 1);
  SyntheticSeries flat_corrected_series(frame_shape);
  flat_corrected_series.append_frames(std::vector<AffineTransform>(6), Specimen::make_grains(frame_shape, 1));
  series.frames.insert(series.frames.end(), flat_corrected_series.frames.begin(), flat_corrected_series.frames.end());
  CHECK(run_pipeline(series).count_status(RegistrationStatus::aligned) == 10);
}

TEST_CASE("After a fixed pattern has locked a fit at zero shift, partially biased fits are rejected too",
          "[accuracy]") {
  SyntheticSeries series({128, 256}, 4000, 3);
  series.calibration = std::make_shared<const Calibration>();
  const Specimen specimen = make_spot_specimen(series.frame_shape, 30, 10, 3);
  const Image fixed_pattern = make_fixed_pattern(series.frame_shape, 0.05F);
  const auto truth = series.generate_motion(12, 1.5);
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(series.frame_shape, truth[index]), fixed_pattern,
                          [](float sample, float pattern_value) { return 0.15F * sample + pattern_value + 0.2F; });
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 2);
  CHECK(evaluation.compute_max_error() < 1);
}

TEST_CASE("Drifting low-contrast structure in the beam is never mistaken for the sample", "[accuracy]") {
  const bool has_flat = GENERATE(true, false);
  SyntheticSeries series({193, 261}, 40000);
  if (!has_flat) series.calibration = std::make_shared<const Calibration>();
  append_drifting_beam_frames(series, Specimen::make_grains(series.frame_shape, 4),
                              Specimen::make_grains(series.frame_shape, 5));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(has_flat);
  // Either layer could be the sample.
  check_all_ambiguous(evaluation);
  CHECK(evaluation.compute_max_error() < 0.2);
}

TEST_CASE("After a flat removes the fixed pattern, a moving layer is not mistaken for the sample", "[accuracy]") {
  const Shape frame_shape{193, 261};
  std::vector<AffineTransform> truth = make_linear_drift(3, {0.8, -0.5});
  SyntheticSeries series = make_grain_pattern_series(frame_shape, truth, 1);
  SyntheticSeries flat_corrected_series(frame_shape, 40000);
  append_drifting_beam_frames(flat_corrected_series, Specimen::make_grains(flat_corrected_series.frame_shape, 1),
                              Specimen::make_grains(flat_corrected_series.frame_shape, 2));
  series.frames.insert(series.frames.end(), flat_corrected_series.frames.begin(), flat_corrected_series.frames.end());
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 6);
  CHECK(evaluation.compute_max_error() < 1);
}

TEST_CASE("A rotation that layer separation does not model is included in the uncertainty", "[accuracy]") {
  const Shape frame_shape{193, 261};
  std::vector<AffineTransform> truth = make_linear_drift(7, {1.1, -0.6});
  add_rotation(truth, get_centre(frame_shape), [](int index) { return index < 1 ? 0 : 0.002; });
  SyntheticSeries series = make_grain_pattern_series(frame_shape, truth, 1);
  series.options.registration.model = MotionModel::rigid;
  const SeriesEvaluation evaluation = run_pipeline(series);
  REQUIRE(evaluation.count_status(RegistrationStatus::aligned) > 1);
  CHECK(evaluation.compute_rms_error() < 2 * evaluation.compute_rms_uncertainty());
}

TEST_CASE("An independently moving region is not mistaken for a sample with a fixed pattern", "[accuracy]") {
  const double step = GENERATE(0.0, 0.5);
  SyntheticSeries series;
  series.calibration = std::make_shared<const Calibration>();
  const auto truth = make_linear_drift(8, {step, step / 2});
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 3);
  const Image part_mask = make_disc_image(series.frame_shape, {80, 80}, 50, 1);
  series.append_frames_with_moving_part(truth, specimen, part_mask, {0.8, 0.4});
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(step);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 8);
  CHECK(evaluation.compute_max_error() < 0.05);
}

TEST_CASE("One false fixed-pattern detection does not reject the remaining frames of a stationary sample",
          "[accuracy]") {
  SyntheticSeries series({256, 256});
  series.calibration = std::make_shared<const Calibration>();
  const Image part_mask = make_disc_image(series.frame_shape, {90, 90}, GENERATE(60, 70), 1);
  series.append_frames_with_moving_part(std::vector<AffineTransform>(20), Specimen::make_grains(series.frame_shape, 3),
                                        part_mask, {0.3, 0.15});
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 16);
  CHECK(evaluation.registrations.back().status == RegistrationStatus::aligned);
}

TEST_CASE("Without a flat, a low-contrast sample moving behind an aperture is not reported as stationary",
          "[accuracy]") {
  const double step = GENERATE(0.0, 2.0);
  SyntheticSeries series({256, 256});
  series.calibration = std::make_shared<const Calibration>();
  const auto truth = series.generate_motion(10, step);
  const Specimen specimen = make_spot_specimen(series.frame_shape, 30, 14, 3);
  const Image aperture = make_disc_image(series.frame_shape, {128, 128}, 110, 4);
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(series.frame_shape, truth[index]), aperture,
                          [](float sample, float aperture_value) { return 0.25F * sample + 4 - aperture_value; });
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(step);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == (step == 0 ? 10 : 1));
  for (const RegistrationResult& registration : std::span(evaluation.registrations).subspan(1)) {
    const bool is_reported_stationary = registration.status == RegistrationStatus::aligned &&
                                        std::hypot(registration.shift.x, registration.shift.y) < 0.5;
    CHECK(is_reported_stationary == (step == 0));
  }
}

}  // namespace driftd
