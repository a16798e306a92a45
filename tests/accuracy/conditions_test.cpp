// Registration under the disturbances that occur in real series.
#include <array>
#include <cmath>
#include <random>
#include <ranges>

#include "tests/accuracy/run_pipeline.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

void check_all_aligned(const SeriesEvaluation& evaluation, double max_rms_error) {
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == std::ssize(evaluation.registrations));
  CHECK(evaluation.compute_rms_error() < max_rms_error);
}

}  // namespace

TEST_CASE("Low-noise frames are aligned to 0.01 px", "[accuracy]") {
  SyntheticSeries series(GENERATE(Shape{128, 256}, Shape{301, 187}));
  series.append_frames(series.generate_motion(10, 1.5), Specimen::make_grains(series.frame_shape, 1));
  const SeriesEvaluation evaluation = run_pipeline(series);
  check_all_aligned(evaluation, 0.01);
  const RegistrationResult& last = evaluation.registrations.back();
  CHECK(last.method == SearchMethod::sift);
  CHECK((last.keypoint_count >= last.match_count && last.match_count >= last.inlier_count && last.inlier_count > 50));
  CHECK(last.correlation > 0.95);
  CHECK(last.residual < 0.1);
}

TEST_CASE("Stage errors of a fifth of the frame size are recovered by both search methods", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.method = GENERATE(SearchMethod::sift, SearchMethod::correlation);
  series.append_frames(make_random_shifts(8, 40), Specimen::make_grains(series.frame_shape, 2));
  const SeriesEvaluation evaluation = run_pipeline(series);
  check_all_aligned(evaluation, 0.015);
  CHECK(evaluation.registrations.back().method == series.options.registration.method);
}

TEST_CASE("Correlation registers a rotated sample", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.method = SearchMethod::correlation;
  series.append_frames(series.generate_motion(6, 8, 6), Specimen::make_grains(series.frame_shape, 3));
  check_all_aligned(run_pipeline(series), 0.02);
}

TEST_CASE("A rotation is recovered even if noise lowers the correlation of every tile", "[accuracy]") {
  SyntheticSeries series({128, 256}, GENERATE(10, 20));
  series.append_frames({{}, AffineTransform::make_similarity(get_centre(series.frame_shape), 0.02, 1, {2, -1})},
                       Specimen::make_grains(series.frame_shape, 3));
  check_all_aligned(run_pipeline(series), 0.4);
}

TEST_CASE("A dose too low for SIFT falls back to correlation", "[accuracy]") {
  SyntheticSeries series({256, 320}, 4);
  series.append_frames(make_random_shifts(8, 20), Specimen::make_grains(series.frame_shape, 4));
  const SeriesEvaluation evaluation = run_pipeline(series);
  check_all_aligned(evaluation, 0.3);
  CHECK(std::ranges::count(evaluation.registrations, SearchMethod::correlation, &RegistrationResult::method) > 0);
}

TEST_CASE("The uncertainty is within a factor of 2 of the error where noise limits it", "[accuracy]") {
  const double dose = GENERATE(30, 300, 3000);
  const bool is_sparse = GENERATE(false, true);
  double squared_errors = 0;
  double squared_uncertainties = 0;
  // All frames of a series share the reference's noise, so several series are pooled.
  for (int seed = 1; seed <= 5; ++seed) {
    SyntheticSeries series({193, 261}, dose, seed);
    series.append_frames(series.generate_motion(5, 3), is_sparse ? make_spot_specimen(series.frame_shape, 40, 3, seed)
                                                                 : Specimen::make_grains(series.frame_shape, seed));
    const SeriesEvaluation evaluation = run_pipeline(series);
    squared_errors += std::pow(evaluation.compute_rms_error(), 2);
    squared_uncertainties += std::pow(evaluation.compute_rms_uncertainty(), 2);
  }
  CAPTURE(dose, is_sparse);
  CHECK(std::sqrt(squared_errors / squared_uncertainties) == Approx(1.25).margin(0.75));
}

TEST_CASE("A non-uniform loss of contrast, nearly complete in half the frame, does not bias the fit", "[accuracy]") {
  SyntheticSeries series;
  const auto truth = series.generate_motion(8, 1.5);
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 5);
  series.append_frames(truth, [&](int index) {
    Specimen attenuated = specimen;
    for (int y = 0; y < attenuated.absorbance.shape.row_count; ++y) {
      for (int x = 0; x < attenuated.absorbance.shape.column_count; ++x) {
        attenuated.absorbance.at(y, x) *=
            static_cast<float>(1 - index / 7.0 * (0.76 + 0.16 * std::tanh((x - 130) / 20.0)));
      }
    }
    return attenuated.render_view(series.frame_shape, truth[index]);
  });
  check_all_aligned(run_pipeline(series), 0.04);
}

TEST_CASE("An independently moving region is rejected as an outlier", "[accuracy]") {
  SyntheticSeries series;
  const auto truth = series.generate_motion(8, GENERATE(0.0, 1.5));
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 6);
  series.append_frames(truth, [&](int index) {
    Image image = specimen.render_view(series.frame_shape, truth[index]);
    const Image moved = specimen.render_view(
        series.frame_shape, truth[index] * AffineTransform::make_translation({0.8 * index, 0.4 * index}));
    for (int y = 20; y < 120; ++y) std::copy_n(&moved.pixels[y * moved.shape.column_count + 20], 110, &image.at(y, 20));
    return image;
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  check_all_aligned(evaluation, 0.02);
  CHECK(evaluation.registrations.back().model == MotionModel::translation);
}

TEST_CASE("A bright bubble crossing a low-contrast sample is not tracked", "[accuracy]") {
  SyntheticSeries series({192, 200});
  const auto truth = series.generate_motion(12, GENERATE(0.0, 1.0));
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 9);
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(series.frame_shape, truth[index]),
                          make_disc_image(series.frame_shape, {50.0 + 6 * index, 90}, 14, 1),
                          [](float sample, float bubble) { return 1 + 0.15F * sample - bubble; });
  });
  check_all_aligned(run_pipeline(series), 0.15);
}

TEST_CASE("A fixed pattern neither locks a moving sample at zero shift nor shifts a stationary one", "[accuracy]") {
  const double step = GENERATE(0.0, 1.5, 15.0);
  SyntheticSeries series({256, 320});
  const auto truth = series.generate_motion(8, step);
  const Specimen specimen = make_spot_specimen(series.frame_shape, 8, 9, 7);
  const Image pattern = make_fixed_pattern(series.frame_shape, 0.02F);
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(series.frame_shape, truth[index]), pattern, std::plus());
  });
  CAPTURE(step);
  check_all_aligned(run_pipeline(series), step == 0 ? 0.03 : 0.2);
}

TEST_CASE("Zingers, dead pixels and a gap between modules do not bias the fit", "[accuracy]") {
  const bool is_calibrated = GENERATE(true, false);
  SyntheticSeries series;
  if (!is_calibrated) series.calibration = std::make_shared<const Calibration>();
  series.append_frames(series.generate_motion(8, 1.5), Specimen::make_grains(series.frame_shape, 8));
  std::mt19937 generator(8);
  for (SyntheticFrame& frame : series.frames) {
    Image counts = to_image(frame.raw);
    for (int zinger = 0; zinger < 50; ++zinger) counts.pixels[generator() % counts.pixels.size()] += 40000;
    for (std::size_t dead_index = 0; dead_index < counts.pixels.size(); dead_index += 487)
      counts.pixels[dead_index] = 0;
    std::fill_n(&counts.at(90, 0), 12 * series.frame_shape.column_count, 0);
    if (!is_calibrated) std::fill_n(&counts.at(150, 0), 6 * series.frame_shape.column_count, 65535);
    frame.raw = make_raw_frame(PixelType::float32, series.frame_shape, counts.pixels);
  }
  check_all_aligned(run_pipeline(series), is_calibrated ? 0.02 : 0.04);
}

TEST_CASE("A lattice is not misregistered by a period", "[accuracy]") {
  SyntheticSeries series({256, 320});
  SECTION("defects determine the position after a jump") {
    series.append_frames(make_random_shifts(6, 50), make_lattice_specimen(series.frame_shape, 16.3, 40));
    check_all_aligned(run_pipeline(series), 0.02);
  }
  SECTION("defects determine the position after a rotation") {
    series.append_frames(series.generate_motion(6, 2, 4), make_lattice_specimen(series.frame_shape, 16.3, 40));
    check_all_aligned(run_pipeline(series), 0.02);
  }
  SECTION("a defect-free lattice is tracked in small steps beyond one period") {
    std::vector<AffineTransform> truth(12);
    for (int index = 0; index < 12; ++index)
      truth[index] = AffineTransform::make_translation({2.1 * index, -0.7 * index});
    series.append_frames(truth, make_lattice_specimen(series.frame_shape, 16.3, 0));
    check_all_aligned(run_pipeline(series), 0.02);
  }
  SECTION("with a growing particle of higher contrast than the lattice") {
    const Image view = make_lattice_specimen(series.frame_shape, 16.3, 40).render_view(series.frame_shape, {});
    series.append_frames(std::vector<AffineTransform>(8), [&](int index) {
      return combine_images(view, make_disc_image(series.frame_shape, {130, 120}, 25 + 1.5 * index, 0.8F),
                            [](float lattice_value, float particle) { return 0.3F * lattice_value + particle; });
    });
    check_all_aligned(run_pipeline(series), 0.03);
  }
  SECTION("with a moving region that a lattice translation would exclude from the overlap") {
    const Specimen specimen = make_lattice_specimen(series.frame_shape, 16.3, 40);
    const Image part_mask = make_disc_image(series.frame_shape, {90, 90}, 70, 1);
    series.append_frames_with_moving_part(std::vector<AffineTransform>(6), specimen, part_mask, {1.2, 0.6});
    check_all_aligned(run_pipeline(series), 0.03);
  }
  SECTION("a jump on a defect-free lattice is ambiguous") {
    series.append_frames({{}, AffineTransform::make_translation({1, 0}), AffineTransform::make_translation({25, 7})},
                         make_lattice_specimen(series.frame_shape, 16.3, 0));
    const SeriesEvaluation evaluation = run_pipeline(series);
    CHECK(evaluation.registrations[1].status == RegistrationStatus::aligned);
    CHECK(evaluation.registrations[2].status == RegistrationStatus::ambiguous);
  }
}

TEST_CASE("A lattice with few defects in a small frame is not misregistered by a period", "[accuracy]") {
  SyntheticSeries series({128, 256});
  SECTION("with a moving region that a large lattice translation would match to other unit cells") {
    const Specimen specimen = make_lattice_specimen(series.frame_shape, 21.7, GENERATE(15, 40));
    const auto truth = series.generate_motion(12, 1.5);
    const Image part_mask = make_disc_image(series.frame_shape, {85, 43}, 32, 1);
    series.append_frames_with_moving_part(truth, specimen, part_mask, {0.5, 0.25});
    const SeriesEvaluation evaluation = run_pipeline(series);
    CHECK(evaluation.count_status(RegistrationStatus::aligned) > 7);
    CHECK(evaluation.compute_max_error() < 0.1);
  }
  SECTION("defects determine the position after most jumps") {
    series.append_frames(make_random_shifts(12, 50),
                         make_lattice_specimen(series.frame_shape, GENERATE(21.7, 26.1), 15));
    const SeriesEvaluation evaluation = run_pipeline(series);
    CHECK(evaluation.count_status(RegistrationStatus::aligned) > 7);
    CHECK(evaluation.compute_max_error() < 0.1);
  }
  SECTION("after a jump close to a lattice translation") {
    const double period = GENERATE(14.3, 21.7);
    const int period_count_x = GENERATE(-3, 2, 3);
    const int period_count_y = GENERATE(-2, 1);
    const Specimen specimen = make_lattice_specimen(series.frame_shape, period, 15);
    const std::vector<AffineTransform> truth{
        {},
        AffineTransform::make_translation({0.5, 0}),
        AffineTransform::make_translation({period_count_x * period + 2, period_count_y * period - 1})};
    const Image fixed_pattern = make_fixed_pattern(series.frame_shape, 0.02F);
    series.append_frames(truth, [&](int index) {
      return combine_images(specimen.render_view(series.frame_shape, truth[index]), fixed_pattern, std::plus());
    });
    CAPTURE(period, period_count_x, period_count_y);
    const SeriesEvaluation evaluation = run_pipeline(series);
    // The frame after the jump may be rejected.
    CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 2);
    CHECK(evaluation.compute_max_error() < 0.5);
  }
}

TEST_CASE("Noise rarely masks a jump by an integer number of lattice periods", "[accuracy]") {
  int misregistered_count = 0;
  for (const auto [period, period_count_x, period_count_y] :
       std::views::cartesian_product(std::array{21.7, 30.3}, std::array{-2, 1, 2}, std::array{-1, 1})) {
    SyntheticSeries series({128, 256}, 60);
    series.append_frames(
        {{},
         AffineTransform::make_translation({0.5, 0}),
         AffineTransform::make_translation({period_count_x * period + 2, period_count_y * period - 1})},
        make_lattice_specimen(series.frame_shape, period, 15));
    const SeriesEvaluation evaluation = run_pipeline(series);
    CHECK(evaluation.registrations[1].status == RegistrationStatus::aligned);
    misregistered_count += evaluation.compute_max_error() > 0.5 ? 1 : 0;
  }
  // After one of these jumps the visible lattice defects nearly coincide, a limitation that the manual documents.
  CHECK(misregistered_count <= 1);
}

}  // namespace driftd
