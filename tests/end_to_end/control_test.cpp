#include <csignal>

#include "daemon/benchmark/simulated_series.hpp"
#include "daemon/service/control_socket.hpp"
#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {

TEST_CASE("an operator names and ends series, and acquires darks and flats", "[ctl]") {
  DaemonFixture fixture;
  fixture.start();
  CHECK(fixture.run_ctl({"name", "../first scan"}).exit_status == 0);
  CHECK(fixture.run_ctl({"dark", "1"}).exit_status == 0);
  fixture.send_event(make_uniform_frame(0, 10));
  fixture.wait_for_status("/frames/calibration", 1);
  CHECK(fixture.run_ctl({"flat", "2"}).exit_status == 0);
  for (const int number : {1, 2}) fixture.send_event(make_uniform_frame(number, 110));
  fixture.send_event(make_uniform_frame(3, 35));
  fixture.wait_for_status("/frames/written", 1);
  CHECK(run_driftd({"ctl", "--socket", fixture.directory / "control", "end"}).exit_status == 0);
  fixture.wait_for_status("/series", 1);
  fixture.send_event(make_uniform_frame(4, 60));
  fixture.wait_for_status("/frames/written", 2);

  CHECK_THAT(fixture.list_output_files().at(0).filename().string(), ContainsSubstring("first"));
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{0.25});
  CHECK(read_first_pixels(fixture.list_output_files().at(1)) == DoubleVector{0.5});

  CHECK_THAT(fixture.run_ctl({"dark", "0"}).output, ContainsSubstring("from 1 to"));
  CHECK_THAT(fixture.run_ctl({"end", "now"}).output, ContainsSubstring("end takes no argument"));
  CHECK(fixture.run_ctl({"name"}).exit_status == 1);
  CHECK_THROWS_WITH(send_control_request({fixture.directory / "control", getpid()}, "end"),
                    ContainsSubstring("belongs to pid"));
  const auto permissions = std::filesystem::status(fixture.directory / "control").permissions();
  CHECK((permissions & std::filesystem::perms::others_all) == std::filesystem::perms::none);
}

TEST_CASE("the new reference is a frame received after the command, and is chained to the old reference", "[ctl]") {
  const SimulationOptions plan{
      .shape = {256, 320}, .sample_count = 5, .dark_count = 1, .flat_count = 3, .drift_step = 2};
  SimulatedSeries simulation(plan);
  DaemonFixture fixture(TestSettings{{"input.reorder", "{seconds: 60, frames: 1}"}});
  fixture.start();
  while (const auto event = simulation.generate_next_event()) {
    const Frame* frame = std::get_if<Frame>(&*event);
    if (frame && frame->number == 5) continue;  // holds frame 6 in the reorder buffer
    if (frame && frame->number == 7) {
      fixture.wait_for_status("/frames/received", 6);
      REQUIRE(fixture.run_ctl({"reference"}).exit_status == 0);
    }
    REQUIRE(fixture.sender.send(make_stins_message(*event)));
  }
  fixture.wait_for_status("/frames/written", 4);
  const DoubleVector references = read_dataset_values(fixture.list_output_files().at(0), "/entry/drift/reference");
  CHECK(references == DoubleVector{0, 0, 0, 1});
  CHECK(read_dataset_values(fixture.list_output_files().at(0), "/entry/drift/shift_y").at(3) ==
        Approx(simulation.get_true_drift(4).get_shift_at(get_centre(plan.shape)).y).margin(0.1));
}

TEST_CASE("a reload changes a dark between frames, and the processing options between series", "[ctl]") {
  DaemonFixture fixture;
  fixture.directory.write_file("dark.npy", make_uniform_npy(50));
  fixture.start();
  fixture.send_numbered_frames(0, 1);
  fixture.wait_for_status("/frames/written", 1);

  fixture.configure({{"correction.dark", "dark.npy"}});
  CHECK_THAT(fixture.run_ctl({"reload"}).output, ContainsSubstring("from the next frame: correction.dark"));
  fixture.send_numbered_frames(1, 1);
  fixture.wait_for_status("/frames/written", 2);

  fixture.configure({{"correction.binning", "[2, 2]"}, {"output.directory", "binned"}});
  kill(fixture.daemon->get_pid(), SIGHUP);
  REQUIRE(wait_until([&] { return fixture.daemon->read_output().contains("from the next series"); }));
  CHECK_THAT(fixture.run_ctl({"reload"}).output, ContainsSubstring("an earlier change is still pending"));
  fixture.send_numbered_frames(2, 1);
  fixture.send_numbered_frames(0, 1);
  fixture.wait_for_status("/frames/written", 4);
  REQUIRE(fixture.stop() == 0);

  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100, 51, 52});
  CHECK_THAT(Program::read_text_file(fixture.list_output_files().at(0)), ContainsSubstring("dark: [dark.npy]"));
  CHECK(read_dataset_values(fixture.list_output_files("binned").at(0), "/entry/data/data") ==
        DoubleVector(small_shape.get_pixel_count() / 4, 50));
}

TEST_CASE("a failed reload keeps the old settings active, and reports the cause", "[ctl]") {
  DaemonFixture fixture;
  fixture.start();
  fixture.configure({{"correction.dark", "absent.tif"}});
  const ProgramResult failed_reload = fixture.run_ctl({"reload"});
  CHECK(failed_reload.exit_status == 1);
  CHECK_THAT(failed_reload.output, ContainsSubstring("old settings stay") && ContainsSubstring("absent.tif"));

  fixture.configure({{"correction.dark", ""}, {"input.socket", "sub"}});
  kill(fixture.daemon->get_pid(), SIGHUP);
  CHECK(wait_until([&] { return fixture.get_status()["warnings"].dump().contains("input.socket needs a restart"); }));
  fixture.send_numbered_frames(0, 1);
  fixture.wait_for_status("/frames/written", 1);
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100});
}

}  // namespace driftd
