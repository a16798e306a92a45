#include <sys/resource.h>

#include <csignal>
#include <format>

#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {
namespace {

// Simulates a full disk with RLIMIT_FSIZE, which needs no privileges.
void limit_file_size(const Program& program, rlim_t max_bytes) {
  const rlimit limit{max_bytes, RLIM_INFINITY};
  REQUIRE(prlimit(program.get_pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
}

int stop_without_retries(DaemonFixture& fixture) {
  kill(fixture.daemon->get_pid(), SIGTERM);
  REQUIRE(wait_until([&] { return fixture.daemon->read_output().contains("a second stop signal"); }));
  return fixture.stop();
}

void start_with_faulty_device(DaemonFixture& fixture) {
  fixture.start({"LD_PRELOAD=" DRIFTD_FAULTY_DEVICE, "FAULT_FILE=" + (fixture.directory / "fault").string()});
}

}  // namespace

TEST_CASE("a frame incompatible with the calibration is stored raw and logged, and the next valid frame is corrected",
          "[faults]") {
  DaemonFixture fixture;
  fixture.directory.write_file("dark.npy", make_uniform_npy(40));
  fixture.configure({{"correction.dark", "dark.npy"}});
  fixture.start();
  fixture.send_event(make_uniform_frame(0, 100, FrameKind::sample, {50, 70}));
  fixture.send_event(make_uniform_frame(1, 100));
  const nlohmann::json status = fixture.wait_for_status("/frames/written", 2);
  CHECK(status["frames"]["miscalibrated"] == 1);
  CHECK(status["frames"]["dropped"] == 0);
  CHECK_THAT(status["warnings"].dump(), ContainsSubstring("frame 0 is stored uncorrected") &&
                                            ContainsSubstring("dark") && ContainsSubstring("50 x 70") &&
                                            ContainsSubstring("48 x 64"));
  REQUIRE(fixture.stop() == 0);
  CHECK(read_dataset_values(fixture.list_output_files().front(), "/entry/raw/data") == DoubleVector(3500, 100));
  CHECK(read_first_pixels(fixture.list_output_files().back()) == DoubleVector{60});
}

TEST_CASE("a device that fails or hangs terminates the daemon, and its frames are not counted as written", "[faults]") {
  const auto [fault, expected_message] =
      GENERATE(std::pair{"fail", "ran out of resources"}, std::pair{"hang", "has returned no frame for 5 s"});
  DaemonFixture fixture({{"registration.model", "none"}, {"monitor.stall_limit_s", "5"}});
  start_with_faulty_device(fixture);
  fixture.send_numbered_frames(0, 2);
  fixture.wait_for_status("/frames/written", 2);
  fixture.directory.write_file("fault", fault);
  fixture.send_numbered_frames(2, 1);
  CHECK(fixture.daemon->wait() == 1);
  CHECK_THAT(fixture.daemon->read_output(),
             ContainsSubstring(expected_message) && ContainsSubstring("3 received, 2 written"));
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100, 101});
}

TEST_CASE("the final counts include every queued frame, and match the file", "[faults]") {
  const std::string fault = GENERATE("fail", "hang", "full");
  DaemonFixture fixture;
  fixture.configure({{"input.queue_mib", "8"}, {"tuning.ring_mib", "1"}, {"monitor.stall_limit_s", "5"}});
  start_with_faulty_device(fixture);
  const auto send_frame = [&](int number) {
    fixture.send_event(make_uniform_frame(number, 1, FrameKind::sample, {256, 256}));
  };
  send_frame(0);
  fixture.wait_for_status("/frames/written", 1);
  fault == "full" ? limit_file_size(*fixture.daemon, 8192) : void(fixture.directory.write_file("fault", "hang"));
  for (int number = 1; number < 60; ++number) send_frame(number);
  REQUIRE(wait_until([&] { return fixture.get_status()["queue_fill"] > 0.7; }));
  fixture.directory.write_file("fault", fault);

  CHECK((fault == "full" ? stop_without_retries(fixture) : fixture.stop()) == 1);
  const std::size_t written_count = read_frame_ids(fixture.list_output_files().at(0)).size();
  CHECK_THAT(fixture.daemon->read_output(),
             ContainsSubstring(std::format("are lost: 60 received, {} written", written_count)));
}

TEST_CASE("the daemon exits with an error even if the device recovers after the stall timeout", "[faults]") {
  DaemonFixture fixture({{"registration.model", "none"}, {"monitor.stall_limit_s", "2"}});
  start_with_faulty_device(fixture);
  fixture.directory.write_file("fault", "hang");
  fixture.send_numbered_frames(0, 1);
  REQUIRE(wait_until([&] { return fixture.daemon->read_output().contains("stopping"); }));
  fixture.directory.write_file("fault", "");
  CHECK(fixture.daemon->wait() == 1);
  CHECK_THAT(fixture.daemon->read_output(), ContainsSubstring("has returned no frame for 2 s"));
}

TEST_CASE("while writes fail, frames are buffered and the status is waiting_for_disk", "[faults]") {
  DaemonFixture fixture;
  fixture.start();
  fixture.send_numbered_frames(0, 2);
  fixture.wait_for_status("/frames/written", 2);
  limit_file_size(*fixture.daemon, 8192);
  fixture.send_numbered_frames(2, 2);
  fixture.wait_for_status("/frames/received", 4);
  const nlohmann::json status = fixture.wait_for_status("/state", "waiting_for_disk");
  CHECK(status["healthy"] == false);
  CHECK(status["frames"]["in_flight"] == 2);
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100, 101});

  SECTION("writing resumes when space is available") {
    limit_file_size(*fixture.daemon, RLIM_INFINITY);
    fixture.wait_for_status("/frames/written", 4);
    fixture.wait_for_status("/healthy", true);
    REQUIRE(fixture.stop() == 0);
    CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100, 101, 102, 103});
  }
  SECTION("the daemon can still be stopped, and reports the lost frames") {
    CHECK(stop_without_retries(fixture) == 1);
    CHECK_THAT(fixture.daemon->read_output(), ContainsSubstring("are lost: 4 received, 2 written, 2 in_flight"));
    CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{100, 101});
  }
}

TEST_CASE("an unresponsive disk is reported and waited for, and is not treated as a device stall", "[faults]") {
  DaemonFixture fixture({{"registration.model", "none"}, {"monitor.stall_limit_s", "5"}});
  start_with_faulty_device(fixture);
  fixture.directory.write_file("fault", "mount");
  fixture.send_event(make_uniform_frame(0, 1, FrameKind::dark));
  fixture.send_numbered_frames(1, 2);
  fixture.wait_for_status("/state", "waiting_for_disk");
  fixture.directory.write_file("fault", "");
  fixture.wait_for_status("/frames/written", 2);
  CHECK(fixture.stop() == 0);
  CHECK_THAT(fixture.daemon->read_output(), ContainsSubstring("the disk is not responding"));
}

TEST_CASE("overload causes backpressure or drops as configured, and the counts are consistent", "[faults]") {
  const std::string overload = GENERATE("wait", "drop");
  DaemonFixture fixture;
  fixture.configure({{"input.overload", overload}, {"input.queue_mib", "1"}, {"tuning.ring_mib", "4"}});
  fixture.start();
  limit_file_size(*fixture.daemon, 8192);
  int sent_count = 0;
  const auto try_send_frame = [&] {
    return fixture.sender.send(make_array_message(make_uniform_frame(sent_count, 1, FrameKind::sample, {256, 256})),
                               std::chrono::seconds(1));
  };
  fixture.wait_for_status("/senders", 1);
  while (sent_count < 600 && try_send_frame()) ++sent_count;
  CHECK((overload == "drop" || sent_count < 600));
  if (overload == "drop") CHECK(wait_until([&] { return fixture.get_status()["frames"]["dropped"] > 200; }));

  limit_file_size(*fixture.daemon, RLIM_INFINITY);
  fixture.wait_for_status("/frames/received", sent_count);
  const nlohmann::json frames = fixture.wait_for_status("/frames/in_flight", 0)["frames"];
  CHECK((frames["dropped"] > 0) == (overload == "drop"));
  CHECK(frames["missing"] == 0);
  REQUIRE(fixture.stop() == 0);
  CHECK(frames["written"] == read_frame_ids(fixture.list_output_files().at(0)).size());
}

TEST_CASE("a second daemon may share the directory, but no port or socket", "[faults]") {
  DaemonFixture first;
  first.start();
  DaemonFixture second;
  second.configure({{"output.directory", first.directory / "out"}, {"monitor.listen", first.get_monitor_address()}});
  ProgramResult conflict_result = run_driftd({"run", second.get_config_path()});
  CHECK(conflict_result.exit_status == 1);
  CHECK_THAT(conflict_result.output, ContainsSubstring(first.get_monitor_address() + ": Address already in use"));

  second.configure(
      {{"monitor.listen", second.get_monitor_address()}, {"monitor.control", first.directory / "control"}});
  conflict_result = run_driftd({"run", second.get_config_path()});
  CHECK(conflict_result.exit_status == 1);
  CHECK_THAT(conflict_result.output, ContainsSubstring("control: Address already in use"));

  second.configure({{"monitor.control", "control"}});
  second.start();
  first.send_event(make_uniform_frame(0, 1));
  second.send_event(make_uniform_frame(0, 2));
  first.wait_for_status("/frames/written", 1);
  second.wait_for_status("/frames/written", 1);
  CHECK(first.run_ctl({"end"}).exit_status == 0);
  REQUIRE(first.list_output_files().size() == 2);
  CHECK(read_first_pixels(first.list_output_files()[0]).at(0) + read_first_pixels(first.list_output_files()[1]).at(0) ==
        3);
}

}  // namespace driftd
