#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {
namespace {

// Frames 0 and 1; a sample of level 2100 then has a transmission of 0.5.
void send_dark_and_flat(DaemonFixture& fixture) {
  fixture.send_event(make_uniform_frame(0, 100, FrameKind::dark));
  fixture.send_event(make_uniform_frame(1, 4100, FrameKind::flat));
}

}  // namespace

TEST_CASE("a flat without beam is stored and reported, and not applied", "[calibration]") {
  DaemonFixture fixture;
  fixture.start();
  send_dark_and_flat(fixture);
  fixture.send_event(make_uniform_frame(2, 2100));
  fixture.send_event(make_uniform_frame(3, 100, FrameKind::flat));
  fixture.send_event(make_uniform_frame(4, 2100));
  CHECK_THAT(fixture.wait_for_status("/frames/written", 2)["warnings"].dump(), ContainsSubstring("has no beam"));
  REQUIRE(fixture.stop() == 0);
  const std::filesystem::path file = fixture.list_output_files().at(0);
  CHECK(read_first_pixels(file) == DoubleVector{0.5, 0.5});
  CHECK(read_dataset_values(file, "/entry/calibration/flat/status") == DoubleVector{0, 1});
}

TEST_CASE("the stream's dark and flat survive a crash and a failed start, but not a clean stop", "[calibration]") {
  DaemonFixture fixture;
  const auto start_and_send_sample = [&] {
    fixture.start();
    fixture.wait_for_status("/senders", 1);
    fixture.send_event(make_uniform_frame(3, 2100));
    fixture.wait_for_status("/frames/written", 1);
    REQUIRE(fixture.stop() == 0);
    return read_first_pixels(fixture.list_output_files().back());
  };
  fixture.start();
  send_dark_and_flat(fixture);
  fixture.send_event(make_uniform_frame(2, 2100));
  fixture.wait_for_status("/frames/written", 1);
  fixture.daemon.reset();

  fixture.configure({{"input.bind", "true"}});  // the sender holds the port
  CHECK(run_driftd({"run", fixture.get_config_path()}).exit_status == 1);
  fixture.configure({{"input.bind", "false"}});
  fixture.directory.write_file("scan.npy", make_uniform_npy(50));
  const ProgramResult result = run_driftd(
      {"process", fixture.directory / "scan.npy", "-c", fixture.get_config_path(), "-o", fixture.directory / "out"});
  REQUIRE(result.exit_status == 0);
  CHECK(read_first_pixels(fixture.list_output_files().back()) == DoubleVector{50});

  CHECK(start_and_send_sample() == DoubleVector{0.5});
  CHECK(start_and_send_sample() == DoubleVector{2100});
}

TEST_CASE("the stream's dark and flat do not apply to frames of another shape", "[calibration]") {
  DaemonFixture fixture;
  fixture.start();
  send_dark_and_flat(fixture);
  fixture.send_event(make_uniform_frame(2, 2100, FrameKind::sample, {20, 30}));
  CHECK(fixture.wait_for_status("/frames/written", 1)["healthy"] == true);
  REQUIRE(fixture.stop() == 0);
  CHECK(read_first_pixels(fixture.list_output_files().back()) == DoubleVector{2100});
}

TEST_CASE("frames that do not fit the settings are stored raw, and can be processed later", "[calibration]") {
  DaemonFixture fixture;
  fixture.configure({{"correction.roi", "[0, 0, 100, 100]"}});
  fixture.start();
  send_dark_and_flat(fixture);
  fixture.send_event(SeriesStart{});
  for (int number = 0; number < 40; ++number) fixture.send_event(make_uniform_frame(number, 2100));
  const nlohmann::json status = fixture.wait_for_status("/frames/written", 40);
  CHECK(status["frames"]["miscalibrated"] == 40);
  CHECK(status["state"] == "uncorrected");
  CHECK(status["healthy"] == false);
  CHECK_THAT(status["trouble"].dump(), ContainsSubstring("correction.roi"));
  REQUIRE(fixture.stop() == 0);

  const std::filesystem::path file = fixture.list_output_files().back();
  const std::filesystem::path output_directory = fixture.directory / "again";
  CHECK(read_frame_ids(file).empty());
  CHECK(run_driftd({"process", file, "-c", fixture.get_config_path(), "-o", output_directory}).exit_status == 1);
  REQUIRE(run_driftd({"process", file, "-o", output_directory}).exit_status == 0);
  CHECK(read_first_pixels(fixture.list_output_files("again").at(0)) == DoubleVector(40, 0.5));
}

TEST_CASE("a reload that makes frames fit begins a new file, and restores health", "[calibration]") {
  constexpr Shape shape{20, 30};
  DaemonFixture fixture;
  fixture.directory.write_file("dark.npy", make_uniform_npy(40));
  fixture.configure({{"correction.dark", "dark.npy"}});
  fixture.start();
  fixture.send_event(make_uniform_frame(0, 100, FrameKind::sample, shape));
  fixture.wait_for_status("/frames/written", 1);
  fixture.configure({{"correction.dark", "[]"}});
  REQUIRE(fixture.run_ctl({"reload"}).exit_status == 0);
  fixture.send_event(make_uniform_frame(1, 101, FrameKind::sample, shape));
  CHECK(fixture.wait_for_status("/frames/written", 2)["healthy"] == true);
  REQUIRE(fixture.stop() == 0);
  CHECK(read_dataset_values(fixture.list_output_files().at(0), "/entry/raw/frame_id") == DoubleVector{0});
  CHECK(read_first_pixels(fixture.list_output_files().at(1)) == DoubleVector{101});
}

}  // namespace driftd
