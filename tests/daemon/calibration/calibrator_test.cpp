#include <format>

#include "daemon/calibration/calibrator.hpp"

#include "daemon/calibration/calibration_files.hpp"
#include "daemon/system/temporary_directory.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

// A Calibrator fed with frames of 1 x 2 pixels, from npy files or as a stream.
class CalibrationFixture {
 public:
  void save_stack(const std::string& name, const std::vector<std::uint8_t>& pixels,
                  std::size_t column_count = 2) const {
    const std::string header = std::format("{{'descr': '|u1', 'fortran_order': False, 'shape': ({}, 1, {})}}",
                                           pixels.size() / column_count, column_count);
    directory_.write_file(name, std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) + '\0' + header +
                                    std::string(pixels.begin(), pixels.end()));
  }

  void apply_settings(const std::string& yaml) {
    ConfigSection section = ConfigSection::parse(yaml, directory_ / "driftd.yaml");
    const CorrectionSettings settings = read_correction_settings(section);
    if (calibrator) {
      calibrator->reload(settings, load_calibration(settings, &section));
    } else {
      calibrator.emplace(settings, load_calibration(settings, &section),
                         [this](const SharedCalibrationImage& run) { runs.push_back(run); });
    }
  }

  void add_frames(FrameKind kind, const std::vector<std::uint8_t>& levels, AcquisitionMetadata acquisition = {}) {
    for (const std::uint8_t level : levels) {
      calibrator->add_frame({.raw = make_raw_frame(PixelType::uint8, {1, 2}, std::vector{level, level}),
                             .number = next_number++,
                             .kind = kind,
                             .acquisition = acquisition});
    }
  }

  FrameCalibration calibrate_sample(std::int64_t number = 0, AcquisitionMetadata acquisition = {},
                                    Shape shape = {1, 2}) {
    return calibrator->select_calibration({.raw = {.shape = shape}, .number = number, .acquisition = acquisition});
  }
  float get_flat_level(AcquisitionMetadata acquisition = {}) {
    return calibrate_sample(0, acquisition).set->flat->image->pixels[0];
  }
  SharedImage read_reference(const std::string& name) const { return load_reference({directory_ / name}); }
  const Calibration& get_images() { return *calibrate_sample().set->calibration; }

  std::optional<Calibrator> calibrator;
  std::vector<SharedCalibrationImage> runs;
  std::int64_t next_number = 0;

 private:
  TemporaryDirectory directory_;
};

TEST_CASE_METHOD(CalibrationFixture, "a reference is the mean of its file, and must not be blank", "[calibration]") {
  save_stack("sample.npy", {1, 4, 3, 8});
  save_stack("blank.npy", {7, 7, 9, 9});
  CHECK(read_reference("sample.npy")->pixels == std::vector{2.0F, 6.0F});
  CHECK_THROWS_WITH(read_reference("blank.npy"), ContainsSubstring("the image is blank"));
}

TEST_CASE_METHOD(CalibrationFixture, "runs from the stream replace the files' images, for later series too",
                 "[calibration]") {
  save_stack("stack.npy", {1, 1, 2, 2, 9, 9});
  save_stack("flat.npy", {50, 50, 51, 51, 99, 99});
  apply_settings("{dark: stack.npy, flat: flat.npy}");
  CHECK(get_images().dark->pixels[0] == 4);
  CHECK(get_images().flat->pixels[0] == 51);
  CHECK(calibrate_sample().set == calibrate_sample().set);

  add_frames(FrameKind::dark, {1, 1, 7});
  add_frames(FrameKind::flat, {20, 21, 90});
  CHECK(runs.size() == 1);
  CHECK(get_images().dark->pixels[0] == 3);
  CHECK(get_images().flat->pixels[0] == 21);
  add_frames(FrameKind::flat, {30});
  calibrator->end_run();
  REQUIRE(runs.size() == 3);
  CHECK(runs[1]->source == "stream, frames 3 to 5");
  calibrator->start_series({});
  CHECK(get_images().flat->pixels[0] == 30);

  apply_settings("{dark: stack.npy, flat: 'flat.npy?slice=2'}");
  CHECK(get_images().dark->pixels[0] == 3);
  CHECK(get_images().flat->pixels[0] == 99);
}

TEST_CASE_METHOD(CalibrationFixture, "the stream mask is merged with the user mask for one series", "[calibration]") {
  save_stack("mask.npy", {9, 0, 0}, 3);
  apply_settings("mask: mask.npy");
  calibrator->start_series({.mask = std::make_shared<Image>(Image{{1, 3}, {0, 0, 16}})});
  CHECK(get_images().mask->pixels == std::vector<float>{1, 0, 1});
  calibrator->start_series({});
  CHECK(get_images().mask->pixels == std::vector<float>{1, 0, 0});
}

TEST_CASE_METHOD(CalibrationFixture, "flat runs follow the pooled, interpolated or latest mode", "[calibration]") {
  save_stack("before.npy", {10, 10, 12, 12});
  save_stack("after.npy", {20, 20});
  apply_settings("flat: [before.npy, after.npy]");
  CHECK(get_images().flat->pixels[0] == 12);

  apply_settings("{flat: [before.npy, after.npy], flats: interpolated, flat_frames: [100, 200]}");
  CHECK(calibrate_sample(0).set->flat->image->pixels[0] == 11);
  CHECK_FALSE(calibrate_sample(0).set->later_flat);
  CHECK(calibrate_sample(125).later_flat_weight == 0.25);
  CHECK(calibrate_sample(125).set->calibration->later_flat->pixels[0] == 20);
  CHECK(calibrate_sample(126).set == calibrate_sample(127).set);
  CHECK(calibrate_sample(900).set->flat->image->pixels[0] == 20);

  apply_settings("{flat: [before.npy, after.npy], flats: latest, flat_frames: [100, 200]}");
  CHECK(calibrate_sample(199).set->flat->image->pixels[0] == 11);
  CHECK(calibrate_sample(199).later_flat_weight == 0);
}

TEST_CASE_METHOD(CalibrationFixture, "frames are scaled to the flat's exposure and monitor", "[calibration]") {
  save_stack("flat.npy", {10, 10});
  apply_settings("{flat: flat.npy, scale_by: [exposure, monitor], flat_exposure: 0.5, flat_monitor: 300}");
  calibrator->start_series({.acquisition = {.exposure_s = 2}});
  CHECK(calibrate_sample(0, {.monitor = 100}).gain == 0.75);
  CHECK(calibrate_sample(0, {.exposure_s = 1, .monitor = 0}).gain == 0.5);
  add_frames(FrameKind::flat, {10}, {.monitor = 50});
  CHECK(calibrate_sample(0, {.monitor = 100}).gain == 0.5);
}

TEST_CASE_METHOD(CalibrationFixture, "a flat without beam is reported and not used", "[calibration]") {
  apply_settings("{}");
  const bool has_dark = GENERATE(true, false);
  if (has_dark) add_frames(FrameKind::dark, {10});
  add_frames(FrameKind::flat, {200});
  calibrator->end_run();
  add_frames(FrameKind::flat, {10});
  CHECK(get_flat_level() == 200);
  CHECK(runs.back()->status == (has_dark ? RunStatus::no_beam : RunStatus::too_dim));
  CHECK(calibrate_sample().status == (has_dark ? CalibrationStatus::suitable : CalibrationStatus::unconfirmed_flat));
  add_frames(FrameKind::flat, {40});
  CHECK(calibrate_sample().status == CalibrationStatus::suitable);
  CHECK(get_flat_level() == 40);
  add_frames(FrameKind::flat, {200}, {.exposure_s = 1});
  add_frames(FrameKind::flat, {15}, {.exposure_s = 0.025});
  CHECK(get_flat_level() == 15);
}

TEST_CASE_METHOD(CalibrationFixture, "an attenuated flat is recognised by its profile", "[calibration]") {
  apply_settings("{}");
  for (const auto& pixels : {std::vector<std::uint8_t>{160, 240}, std::vector<std::uint8_t>{8, 12}}) {
    calibrator->add_frame(
        {.raw = make_raw_frame(PixelType::uint8, {1, 2}, pixels), .number = next_number++, .kind = FrameKind::flat});
    CHECK(get_flat_level() == pixels[0]);
  }
}

TEST_CASE_METHOD(CalibrationFixture, "a dark with beam is judged against a flat or an earlier dark", "[calibration]") {
  using Levels = std::vector<std::uint8_t>;
  const auto [darks, flats, level, exposure, expected_status] = GENERATE(table<Levels, Levels, int, double, RunStatus>({
      {{}, {}, 200, 1, RunStatus::accepted},
      {{}, {200}, 200, 1, RunStatus::has_beam},
      {{}, {200}, 100, 1, RunStatus::accepted},
      {{10}, {}, 200, 1, RunStatus::has_beam},
      {{10}, {}, 30, 1, RunStatus::accepted},
      {{10}, {200}, 100, 1, RunStatus::has_beam},
      {{10}, {200}, 30, 1, RunStatus::accepted},
      {{10}, {200}, 200, 100, RunStatus::accepted},
  }));
  apply_settings("{}");
  add_frames(FrameKind::dark, darks, {.exposure_s = 1});
  add_frames(FrameKind::flat, flats, {.exposure_s = 1});
  calibrator->end_run();
  add_frames(FrameKind::dark, {static_cast<std::uint8_t>(level)}, {.exposure_s = exposure});
  const FrameCalibration calibration = calibrate_sample();
  CHECK(runs.back()->status == expected_status);
  CHECK((calibration.set->dark == runs.back()) == (expected_status == RunStatus::accepted));
  CHECK(calibration.status == (calibration.set->dark ? CalibrationStatus::suitable : CalibrationStatus::no_valid_dark));
}

TEST_CASE_METHOD(CalibrationFixture, "frames are flagged while the only flat has no beam", "[calibration]") {
  apply_settings("{}");
  add_frames(FrameKind::dark, {10});
  add_frames(FrameKind::flat, {10});
  CHECK(calibrate_sample().status == CalibrationStatus::no_valid_flat);
  add_frames(FrameKind::flat, {200});
  CHECK(calibrate_sample().status == CalibrationStatus::suitable);
}

TEST_CASE_METHOD(CalibrationFixture, "runs in files that fail their check are left out", "[calibration]") {
  save_stack("closed.npy", {10, 10});
  save_stack("open.npy", {200, 200});
  apply_settings(GENERATE("{dark: [open.npy, closed.npy], flat: [closed.npy, open.npy]}",
                          "{flat: [closed.npy, open.npy], flats: interpolated, flat_frames: [0, 10]}"));
  CHECK(get_flat_level() == 200);
  CHECK((!get_images().dark || get_images().dark->pixels[0] == 10));
}

TEST_CASE_METHOD(CalibrationFixture, "frames are scaled by default where the exposures differ", "[calibration]") {
  const auto [yaml, expected_gain] = GENERATE(table<std::string, float>(
      {{"{}", 0.25F}, {"scale_by: auto", 0.25F}, {"scale_by: none", 1.0F}, {"empty_region: [0, 0, 1, 1]", 1.0F}}));
  apply_settings(yaml);
  CHECK(calibrate_sample(0, {.exposure_s = 2}).gain == 1);
  add_frames(FrameKind::flat, {100}, {.exposure_s = 0.5});
  CHECK(calibrate_sample(0, {.exposure_s = 2}).gain == expected_gain);
  CHECK(calibrate_sample(0, {.exposure_s = 0.504}).gain == 1);
  CHECK(calibrate_sample().gain == 1);
}

TEST_CASE_METHOD(CalibrationFixture, "a frame and its flat each get the dark of their exposure", "[calibration]") {
  apply_settings("{}");
  add_frames(FrameKind::dark, {10, 10}, {.exposure_s = 1});
  add_frames(FrameKind::dark, {14, 14}, {.exposure_s = 5});
  add_frames(FrameKind::flat, {200}, {.exposure_s = 1});
  const FrameCalibration short_exposure = calibrate_sample(0, {.exposure_s = 1});
  CHECK(short_exposure.set->calibration->dark->pixels[0] == 10);
  CHECK_FALSE(short_exposure.set->flat_dark);
  const FrameCalibration long_exposure = calibrate_sample(0, {.exposure_s = 5});
  CHECK(long_exposure.set->calibration->dark->pixels[0] == 14);
  CHECK(long_exposure.set->calibration->flat_dark->pixels[0] == 10);
  CHECK(long_exposure.status == CalibrationStatus::suitable);
  CHECK(calibrate_sample(0, {.exposure_s = 2}).status == CalibrationStatus::wrong_dark_exposure);

  apply_settings("scale_by: none");
  CHECK(calibrate_sample(0, {.exposure_s = 1}).set->calibration->dark->pixels[0] == 14);
}

TEST_CASE_METHOD(CalibrationFixture, "a frame gets the flat of its energy, or the nearest", "[calibration]") {
  apply_settings("{}");
  add_frames(FrameKind::flat, {200}, {.energy_ev = 8000});
  add_frames(FrameKind::flat, {202}, {.energy_ev = 8000.1});
  add_frames(FrameKind::flat, {150}, {.energy_ev = 8001});
  add_frames(FrameKind::flat, {10}, {.energy_ev = 9000});
  CHECK(get_flat_level({.energy_ev = 8000}) == 201);
  CHECK(get_flat_level({.energy_ev = 8001}) == 150);
  CHECK(get_flat_level({.energy_ev = 12000}) == 10);
  CHECK(get_flat_level() == 10);
  CHECK(calibrate_sample(0, {.energy_ev = 9050}).status == CalibrationStatus::suitable);
  CHECK(calibrate_sample(0, {.energy_ev = 12000}).status == CalibrationStatus::wrong_flat_energy);

  add_frames(FrameKind::flat, {180}, {.energy_ev = 7999.6});
  CHECK(get_flat_level({.energy_ev = 8000}) == 180);
  add_frames(FrameKind::flat, {90});
  CHECK(get_flat_level({.energy_ev = 8001}) == 90);
}

TEST_CASE_METHOD(CalibrationFixture, "a late frame neither replaces nor splits a run", "[calibration]") {
  apply_settings("{}");
  add_frames(FrameKind::flat, {100, 100, 100});
  calibrate_sample(4);
  next_number = 3;
  SECTION("a late flat") {
    add_frames(FrameKind::flat, {120});
    CHECK(get_flat_level() == 100);
    CHECK(runs.back()->status == RunStatus::late);
  }
  SECTION("a late flat among darks") {
    next_number = 5;
    add_frames(FrameKind::dark, {10});
    next_number = 3;
    add_frames(FrameKind::flat, {120});
    next_number = 6;
    add_frames(FrameKind::dark, {12});
    CHECK(get_images().dark->pixels[0] == 11);
    CHECK(get_flat_level() == 100);
  }
  SECTION("a late sample among flats") {
    next_number = 5;
    add_frames(FrameKind::flat, {110, 110});
    CHECK(calibrate_sample(3).set->flat->image->pixels[0] == 100);
    add_frames(FrameKind::flat, {130});
    CHECK(get_flat_level() == 110);
  }
  SECTION("but a run that counts from 0 again is not late") {
    next_number = 0;
    add_frames(FrameKind::flat, {120});
    CHECK(get_flat_level() == 120);
  }
}

TEST_CASE_METHOD(CalibrationFixture, "images from the stream apply to their own shape only", "[calibration]") {
  apply_settings("{}");
  add_frames(FrameKind::dark, {10});
  CHECK_FALSE(calibrate_sample(0, {}, {1, 3}).set->dark);
  CHECK(calibrate_sample().set->dark);
}

TEST_CASE_METHOD(CalibrationFixture, "invalid calibration is rejected with the reason", "[calibration]") {
  save_stack("a.npy", {5, 5});
  save_stack("wide.npy", {9, 9, 9}, 3);
  const auto [yaml, expected_message] = GENERATE(table<std::string, std::string>({
      {"dark: absent.tif", "absent.tif: there is no such file"},
      {"dark: a.npy\nflat: wide.npy", "driftd.yaml:2"},
      {"dark: a.npy\nflat: wide.npy", "is 1 x 3 pixels, but the dark is 1 x 2"},
      {"dark: [a.npy, wide.npy]", "wide.npy: a frame of 1 x 3 pixels follows frames of 1 x 2"},
      {"{dark: a.npy, flat: a.npy}", "is brighter than the dark"},
      {"mask: a.npy", "masks every pixel"},
      {"{flat: a.npy, scale_by: exposure}", "set correction.flat_exposure"},
      {"{flat: [a.npy, a.npy], flats: interpolated}", "flat_frames must give"},
      {"binning: [1, 2, 3]", "[rows, columns]"},
      {"scale_by: current", "exposure, monitor"},
  }));
  CHECK_THROWS_WITH(apply_settings(yaml), ContainsSubstring(expected_message));
}

}  // namespace
}  // namespace driftd
