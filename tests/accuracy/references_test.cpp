// Selection and update of the reference image.
#include <algorithm>
#include <cmath>

#include "tests/accuracy/run_pipeline.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

double compute_rms_noise(const Image& image, const Image& absorbance) {
  double sum = 0;
  for (std::size_t index = 0; index < image.pixels.size(); ++index)
    sum += std::pow(image.pixels[index] - std::exp(-absorbance.pixels[index]), 2);
  return std::sqrt(sum / static_cast<double>(image.pixels.size()));
}

// Gives subsequent frames a new flat object with the same values, as if the flat had been reacquired.
void replace_flat(SyntheticSeries& series) {
  Calibration calibration = *series.calibration;
  calibration.flat = std::make_shared<const Image>(*calibration.flat);
  series.calibration = std::make_shared<const Calibration>(calibration);
}

}  // namespace

TEST_CASE("The reference is the first frame that is not blank", "[accuracy]") {
  SyntheticSeries series;
  series.append_frames(std::vector<AffineTransform>(2),
                       [&](int index) { return make_filled_image(series.frame_shape, index == 0 ? INFINITY : 0); });
  series.append_frames(series.generate_motion(4, 2), Specimen::make_grains(series.frame_shape, 1));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::blank) == 2);
  CHECK(evaluation.registrations[1].reference_index == -1);
  CHECK(evaluation.registrations[2].reference_index == 0);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 4);
  CHECK(evaluation.compute_max_error() < 0.02);
}

TEST_CASE("A reference that shows only a fixed pattern is replaced when the sample appears", "[accuracy]") {
  SyntheticSeries series;
  Image pattern = make_fixed_pattern(series.frame_shape, 0.01F);
  const auto truth = series.generate_motion(4, 2);
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 2);
  series.append_frames({{}}, [&](int /*index*/) { return pattern; });
  series.append_frames(truth, [&](int index) {
    return combine_images(specimen.render_view(series.frame_shape, truth[index]), pattern, std::plus());
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations.back().status == RegistrationStatus::aligned);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 5);
  CHECK(evaluation.compute_max_error() < 0.03);
}

TEST_CASE("A dark reference frame with row noise is replaced when the sample appears", "[accuracy]") {
  SyntheticSeries series;
  series.calibration = std::make_shared<const Calibration>();
  Image dark = to_image(series.microscope.acquire_dark_frame(99));
  for (std::size_t index = 0; index < dark.pixels.size(); ++index)
    dark.pixels[index] += static_cast<float>(index / series.frame_shape.column_count * 7919 % 11);
  const std::vector<std::uint16_t> dark_counts(dark.pixels.begin(), dark.pixels.end());
  series.frames.push_back({make_raw_frame(PixelType::uint16, series.frame_shape, dark_counts), {}, series.calibration});
  series.append_frames(series.generate_motion(4, 2), Specimen::make_grains(series.frame_shape, 2));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations.back().status == RegistrationStatus::aligned);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 5);
  CHECK(evaluation.compute_max_error() < 0.1);
}

TEST_CASE("A low-contrast sample that gains contrast is not reclassified as blank", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.max_drift = 5;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 2);
  const std::vector truth{AffineTransform{}, AffineTransform::make_translation({9, 4})};
  series.append_frames(truth, [&](int index) {
    return scale_image(specimen.render_view(series.frame_shape, truth[index]), index == 0 ? 0.1F : 1);
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations.back().status == RegistrationStatus::beyond_limit);
  CHECK(evaluation.references.size() == 1);
}

TEST_CASE("Unrelated frames of higher contrast do not affect the other frames of a series", "[accuracy]") {
  const double step = GENERATE(0.0, 0.3);
  const int outlier_count = GENERATE(1, 3);
  SyntheticSeries series;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 2);
  const Image unrelated_view = Specimen::make_grains(series.frame_shape, 3).render_view(series.frame_shape, {});
  std::vector<AffineTransform> truth(14);
  for (int index = 0; index < 14; ++index) truth[index] = AffineTransform::make_translation({step * index, 0});
  series.append_frames(truth, [&](int index) {
    return index >= 6 && index < 6 + outlier_count
               ? unrelated_view
               : scale_image(specimen.render_view(series.frame_shape, truth[index]), 0.15F);
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(step, outlier_count);
  CHECK(evaluation.registrations[6].status == RegistrationStatus::too_few_features);
  CHECK(std::ranges::count(std::span(evaluation.registrations).subspan(6 + outlier_count), RegistrationStatus::aligned,
                           &RegistrationResult::status) == 8 - outlier_count);
  CHECK(evaluation.compute_max_error() < 0.1);
  for (int expected_index = 0; const auto& reference : evaluation.references)
    CHECK(reference->index == expected_index++);
}

TEST_CASE("A sample that briefly leaves a field with a fixed pattern is registered on its return", "[accuracy]") {
  SyntheticSeries series;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 2);
  for (const double x : {0, 6}) {
    series.append_frames(std::vector<AffineTransform>(3),
                         [&](int /*index*/) { return make_fixed_pattern(series.frame_shape, 0.01F); });
    series.append_frames(std::vector(2, AffineTransform::make_translation({x, 0})), specimen);
  }
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations.back().status == RegistrationStatus::aligned);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) >= 9);
  CHECK(evaluation.compute_max_error() < 0.05);
}

TEST_CASE("After the sample has moved, neither an outlier frame nor the earlier fixed pattern replaces it",
          "[accuracy]") {
  SyntheticSeries series;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 2);
  const auto append_pattern_frames = [&](int frame_count) {
    series.append_frames(std::vector<AffineTransform>(frame_count),
                         [&](int /*index*/) { return make_fixed_pattern(series.frame_shape, 0.003F); });
  };
  const auto append_sample_frame = [&](double x) {
    const AffineTransform truth = AffineTransform::make_translation({x, 0});
    series.append_frames(
        {truth}, [&](int /*index*/) { return scale_image(specimen.render_view(series.frame_shape, truth), 0.25F); });
  };
  append_pattern_frames(6);
  append_sample_frame(0);
  append_sample_frame(2);
  series.frames.back().requests_reference = GENERATE(false, true);
  series.append_frames({{}}, Specimen::make_grains(series.frame_shape, 3));
  append_pattern_frames(1);
  append_sample_frame(4);
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations[8].status != RegistrationStatus::aligned);
  CHECK(evaluation.registrations[9].status != RegistrationStatus::aligned);
  CHECK(evaluation.registrations[10].status == RegistrationStatus::aligned);
  CHECK(compute_distance_at({}, evaluation.registrations[10].transform, evaluation.registrations[7].transform) ==
        Approx(2).margin(0.1));
}

TEST_CASE("A stationary sample that persists across a new flat is not reclassified as blank", "[accuracy]") {
  SyntheticSeries series;
  const Image low_contrast_view =
      scale_image(Specimen::make_grains(series.frame_shape, 2).render_view(series.frame_shape, {}), 0.15F);
  for (int step = 0; step < 2; ++step) {
    series.append_frames({{}}, [&](int /*index*/) { return Image(low_contrast_view); });
    replace_flat(series);
  }
  series.append_frames(std::vector(3, AffineTransform::make_translation({7, -4})),
                       Specimen::make_grains(series.frame_shape, 3));
  CHECK(run_pipeline(series).count_status(RegistrationStatus::aligned) == 2);
}

TEST_CASE("A requested mean reference averages the sample, not the preceding fixed pattern", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.reference_frame_count = 3;
  series.append_frames({{}}, [&](int /*index*/) { return make_fixed_pattern(series.frame_shape, 0.01F); });
  series.append_frames(series.generate_motion(5, 2), Specimen::make_grains(series.frame_shape, 2));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.registrations.back().reference_index == 2);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 6);
  CHECK(evaluation.compute_max_error() < 0.03);
}

TEST_CASE("A reference replaced before use leaves no gap in the reference indices", "[accuracy]") {
  SyntheticSeries series;
  series.options.registration.reference_frame_count = 2;
  series.append_frames(series.generate_motion(2, 2), Specimen::make_grains(series.frame_shape, 2));
  series.append_frames({{}}, Specimen::make_grains(series.frame_shape, 3));
  series.frames.back().requests_reference = true;
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.references.size() == 2);
  CHECK(evaluation.registrations.back().reference_index == 1);
}

TEST_CASE("A mean reference does not smear a detector gap or a masked overlay over the sample", "[accuracy]") {
  const bool is_masked = GENERATE(false, true);
  SyntheticSeries series;
  series.calibration = std::make_shared<const Calibration>();
  series.options.registration.reference_frame_count = 6;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 4);
  Image strip = make_filled_image(series.frame_shape, 0);
  std::fill_n(&strip.at(90, 0), 8 * series.frame_shape.column_count, 1);
  if (is_masked) series.options.registration.mask = std::make_shared<const Image>(strip);
  for (const AffineTransform& truth : series.generate_motion(10, 10)) {
    const Image absorbance = scale_image(specimen.render_view(series.frame_shape, truth), 0.15F);
    const Image frame = combine_images(to_image(series.microscope.acquire_frame(absorbance, series.frames.size())),
                                       strip, [&](float pixel, float strip_value) {
                                         return strip_value == 0 ? pixel : is_masked ? 9000.0F : 0.0F;
                                       });
    series.frames.push_back(
        {make_raw_frame(PixelType::float32, series.frame_shape, frame.pixels), truth, series.calibration});
  }
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(is_masked);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 10);
  CHECK(evaluation.registrations.back().correlation > 0.95 * evaluation.registrations[1].correlation);
}

TEST_CASE("The mean of the first frames is a reference with less noise and the identity transform", "[accuracy]") {
  SyntheticSeries series({193, 261}, 100);
  series.options.registration.reference_frame_count = 9;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 3);
  series.append_frames(series.generate_motion(12, 1), specimen);
  const SeriesEvaluation evaluation = run_pipeline(series);
  REQUIRE(evaluation.references.size() == 2);
  CHECK(evaluation.registrations[8].reference_index == 0);
  CHECK(evaluation.registrations[9].reference_index == 1);
  CHECK(evaluation.references[1]->transform == AffineTransform{});
  const Image truth = specimen.render_view(series.frame_shape, {});
  CHECK(compute_rms_noise(evaluation.references[1]->image, truth) <
        0.4 * compute_rms_noise(evaluation.references[0]->image, truth));
  CHECK(evaluation.compute_rms_error() < 0.08);
}

TEST_CASE("Frames too noisy for pairwise registration are aligned to their mean", "[accuracy]") {
  SyntheticSeries series({128, 256}, 3);
  series.options.registration.reference_frame_count = GENERATE(1, 12);
  if (series.options.registration.reference_frame_count == 1) {
    series.calibration = std::make_shared<const Calibration>(Calibration{.dark = series.calibration->dark});
  }
  series.append_frames(series.generate_motion(40, 0.7), Specimen::make_grains(series.frame_shape, 3));
  const SeriesEvaluation evaluation = run_pipeline(series);
  const auto count_aligned = [&](int first_index, int frame_count) {
    return std::ranges::count(std::span(evaluation.registrations).subspan(first_index, frame_count),
                              RegistrationStatus::aligned, &RegistrationResult::status);
  };
  CHECK(count_aligned(1, 10) < 5);
  CHECK(count_aligned(20, 20) >= 18);
  CHECK(evaluation.compute_max_error() < 1);
  CHECK(evaluation.references.back()->transform == AffineTransform{});

  series.options.registration = {.renew_reference = false};
  CHECK(run_pipeline(series).references.size() == 1);
}

TEST_CASE("With a flat, whose noise a mean would retain, a noisy reference is not averaged by default", "[accuracy]") {
  SyntheticSeries series({128, 256}, 8);
  series.append_frames(series.generate_motion(10, 0.7), Specimen::make_grains(series.frame_shape, 3));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.compute_rms_uncertainty() > 0.12);
  CHECK(evaluation.references.size() == 1);
}

TEST_CASE("A supplied image is the reference from the first frame", "[accuracy]") {
  SyntheticSeries series;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 4);
  Image reference = specimen.render_view(series.frame_shape, {});
  for (float& pixel : reference.pixels) pixel = std::exp(-pixel);
  series.options.registration.reference = std::make_shared<const Image>(reference);
  series.append_frames({AffineTransform::make_translation({7.3, -4.1}), AffineTransform::make_translation({8, -3})},
                       specimen);
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 2);
  CHECK(evaluation.compute_max_error() < 0.02);
  CHECK(evaluation.references.size() == 1);
}

TEST_CASE("A requested reference is chained to the first reference", "[accuracy]") {
  SyntheticSeries series;
  series.append_frames(series.generate_motion(7, 4), Specimen::make_grains(series.frame_shape, 5));
  series.frames[3].requests_reference = true;
  const SeriesEvaluation evaluation = run_pipeline(series);
  REQUIRE(evaluation.references.size() == 2);
  CHECK(compute_rms_distance(evaluation.references[1]->transform, series.frames[3].truth, series.frame_shape) < 0.02);
  CHECK(evaluation.registrations.back().reference_index == 1);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 7);
  CHECK(evaluation.compute_max_error() < 0.03);
}

TEST_CASE("2,000 frames stay within 0.3 px while the content is replaced five times", "[accuracy]") {
  const double step = GENERATE(0.0, 0.3);
  SyntheticSeries series({128, 160}, 1000);
  std::vector<Specimen> specimens;
  specimens.reserve(6);
  for (int seed = 0; seed < 6; ++seed) specimens.push_back(Specimen::make_grains(series.frame_shape, 10 + seed));
  const auto truth = series.generate_motion(2000, step);
  series.append_frames(truth, [&](int index) {
    const float blend_fraction = static_cast<float>(index % 400) / 400;
    return combine_images(specimens[index / 400].render_view(series.frame_shape, truth[index]),
                          specimens[index / 400 + 1].render_view(series.frame_shape, truth[index]),
                          [&](float from, float to) { return std::lerp(from, to, blend_fraction); });
  });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(step);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 2000);
  CHECK(evaluation.references.size() > 5);
  CHECK(evaluation.compute_max_error() < 0.3);
  CHECK(evaluation.registrations.back().model == MotionModel::translation);
}

TEST_CASE("A changing sample is tracked regardless of the flat update interval", "[accuracy]") {
  const int interval = GENERATE(1, 7);
  SyntheticSeries series({128, 160});
  const Specimen initial_specimen = Specimen::make_grains(series.frame_shape, 10);
  const Specimen final_specimen = Specimen::make_grains(series.frame_shape, 11);
  for (int index = 0; const AffineTransform& truth : series.generate_motion(100, 0.5)) {
    if (++index % interval == 0) replace_flat(series);
    series.append_frames({truth}, [&](int /*index*/) {
      return combine_images(initial_specimen.render_view(series.frame_shape, truth),
                            final_specimen.render_view(series.frame_shape, truth),
                            [&](float from, float to) { return std::lerp(from, to, static_cast<float>(index) / 100); });
    });
  }
  const SeriesEvaluation evaluation = run_pipeline(series);
  CAPTURE(interval);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 100);
  CHECK(evaluation.compute_max_error() < 0.3);
}

TEST_CASE("A stationary sample keeps its reference and accumulates no drift", "[accuracy]") {
  SyntheticSeries series({128, 160}, 100);
  Image view = Specimen::make_grains(series.frame_shape, 6).render_view(series.frame_shape, {});
  series.append_frames(std::vector<AffineTransform>(2000), [&](int /*index*/) { return view; });
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 2000);
  CHECK(evaluation.references.size() == 1);
  CHECK(evaluation.compute_rms_error() < 0.08);
  CHECK(evaluation.registrations.back().model == MotionModel::translation);
}

TEST_CASE("A sample is tracked when its drift exceeds the frame width", "[accuracy]") {
  SyntheticSeries series({128, 160});
  std::vector<AffineTransform> truth(60);
  for (int index = 0; index < 60; ++index) truth[index] = AffineTransform::make_translation({3.3 * index, 0.5 * index});
  series.append_frames(truth, Specimen::make_grains({512, 512}, 7));
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 60);
  CHECK(evaluation.compute_max_error() < 0.1);
}

TEST_CASE("An energy scan with a different flat and contrast at each step keeps one reference", "[accuracy]") {
  SyntheticSeries series;
  const Specimen specimen = Specimen::make_grains(series.frame_shape, 8);
  const auto truth = series.generate_motion(8, 3);
  for (int step = 0; step < 8; ++step) {
    SyntheticSeries energy_series(series.frame_shape, 4000.0 / (1 + step), 20 + step);
    Image absorbance = scale_image(specimen.render_view(series.frame_shape, truth[step]), step < 4 ? 0.2F : 1.5F);
    energy_series.append_frames({truth[step], truth[step]}, [&](int /*index*/) { return absorbance; });
    series.frames.insert(series.frames.end(), energy_series.frames.begin(), energy_series.frames.end());
  }
  const SeriesEvaluation evaluation = run_pipeline(series);
  CHECK(evaluation.count_status(RegistrationStatus::aligned) == 16);
  CHECK(evaluation.references.size() == 1);
  CHECK(evaluation.compute_rms_error() < 0.05);
}

}  // namespace driftd
