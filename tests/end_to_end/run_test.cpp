#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>
#include <numeric>

#include "daemon/benchmark/simulated_series.hpp"
#include "daemon/system/file_descriptor.hpp"
#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {

TEST_CASE("a drifting sample is normalised, aligned and stored, and a blank frame is counted as unaligned", "[run]") {
  const SimulationOptions plan{
      .shape = {256, 320}, .sample_count = 6, .dark_count = 3, .flat_count = 3, .drift_step = 2};
  SimulatedSeries simulation(plan);
  DaemonFixture fixture(TestSettings{});
  fixture.start();
  for (auto event = simulation.generate_next_event(); !std::holds_alternative<SeriesEnd>(*event);
       event = simulation.generate_next_event()) {
    REQUIRE(fixture.sender.send(make_stins_message(*event)));
  }
  REQUIRE(fixture.sender.send(make_stins_message(make_uniform_frame(12, 0, FrameKind::sample, plan.shape))));
  const nlohmann::json frames = fixture.wait_for_status("/frames/written", 7)["frames"];
  CHECK(frames["received"] == 13);
  CHECK(frames["calibration"] == 6);
  CHECK(frames["unaligned"] == 1);
  REQUIRE(fixture.stop() == 0);
  CHECK_THAT(fixture.daemon->read_output(), ContainsSubstring("not aligned from frame 12 on: "));

  const std::filesystem::path file = fixture.list_output_files().at(0);
  CHECK(read_frame_ids(file) == DoubleVector{6, 7, 8, 9, 10, 11, 12});
  for (int row = 0; row < plan.sample_count; ++row) {
    const Point expected_shift = simulation.get_true_drift(row).get_shift_at(get_centre(plan.shape));
    CHECK(read_dataset_values(file, "/entry/drift/shift_x")[row] == Approx(expected_shift.x).margin(0.1));
    CHECK(read_dataset_values(file, "/entry/drift/shift_y")[row] == Approx(expected_shift.y).margin(0.1));
  }
}

TEST_CASE("every kind of frame and message is accounted for", "[run]") {
  DaemonFixture fixture;
  fixture.start();
  fixture.send_event(make_uniform_frame(0, 10, FrameKind::dark));
  fixture.send_event(make_uniform_frame(1, 210, FrameKind::flat));
  fixture.send_event(make_uniform_frame(2, 0, FrameKind::skip));
  fixture.send_event(make_uniform_frame(3, 60));
  REQUIRE(fixture.sender.send({make_text_part("\x1b[2Jnot a header"), make_text_part("pixels")}));
  fixture.send_event(make_uniform_frame(6, 110));
  const nlohmann::json frames = fixture.wait_for_status("/frames/written", 2)["frames"];
  CHECK(frames == nlohmann::json::parse(R"({"received": 5, "written": 2, "calibration": 3, "dropped": 0, "in_flight": 0,
    "unaligned": 0, "miscalibrated": 0, "skipped": 1, "refused": 0, "late": 0, "rejected": 1, "missing": 2})"));
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{0.25, 0.5});
  CHECK_THAT(fixture.daemon->read_output(), !ContainsSubstring("\x1b"));
}

TEST_CASE("a stop signal under load writes every received frame", "[run]") {
  DaemonFixture fixture;
  fixture.start();
  fixture.send_numbered_frames(0, 3000);
  const auto received_count = fixture.get_status()["frames"]["received"].get<std::size_t>();
  kill(fixture.daemon->get_pid(), GENERATE(SIGTERM, SIGINT));
  REQUIRE(fixture.daemon->wait() == 0);

  const DoubleVector first_pixels = read_first_pixels(fixture.list_output_files().at(0));
  DoubleVector expected(std::max(first_pixels.size(), received_count));
  std::ranges::iota(expected, 100);
  CHECK(first_pixels == expected);
  CHECK_THAT(fixture.daemon->read_output(), ContainsSubstring(std::to_string(first_pixels.size()) + " received, " +
                                                              std::to_string(first_pixels.size())));
  CHECK(!std::filesystem::exists(fixture.directory / "control"));
}

TEST_CASE("after kill -9 the written frames are readable, and a restart does not modify them", "[run]") {
  DaemonFixture fixture;
  fixture.start();
  fixture.send_numbered_frames(0, 3);
  fixture.wait_for_status("/frames/written", 3);
  fixture.daemon.reset();
  fixture.start();
  fixture.wait_for_status("/senders", 1);
  fixture.send_numbered_frames(3, 1);
  fixture.wait_for_status("/frames/written", 1);
  REQUIRE(fixture.stop() == 0);
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100, 101, 102});
  CHECK(read_first_pixels(fixture.list_output_files().at(1)) == DoubleVector{103});
}

TEST_CASE("systemd is notified of readiness, progress and shutdown, even while a reload blocks", "[run]") {
  DaemonFixture fixture;
  const FileDescriptor notify_socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
  const std::string path = fixture.directory / "notify";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  REQUIRE(bind(notify_socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  const auto wait_for_notification = [&](const std::string& expected) {
    return wait_until([&] {
      std::string text(1000, '\0');
      return recv(notify_socket.get(), text.data(), text.size(), MSG_DONTWAIT) > 0 && text.contains(expected);
    });
  };
  fixture.start({"NOTIFY_SOCKET=" + path});
  CHECK(wait_for_notification("READY=1"));
  std::filesystem::remove(fixture.get_config_path());
  REQUIRE(mkfifo(fixture.get_config_path().c_str(), 0600) == 0);
  kill(fixture.daemon->get_pid(), SIGHUP);
  const FileDescriptor idle_writer(open(fixture.get_config_path().c_str(), O_WRONLY | O_CLOEXEC), "open");
  fixture.send_numbered_frames(0, 2);
  CHECK(wait_for_notification("2 received, 2 written"));
  CHECK(wait_for_notification("WATCHDOG=1"));
  kill(fixture.daemon->get_pid(), SIGTERM);
  CHECK(wait_for_notification("STOPPING=1"));
  CHECK(fixture.daemon->wait() == 0);
}

}  // namespace driftd
