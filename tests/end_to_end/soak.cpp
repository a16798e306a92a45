#include <algorithm>
#include <csignal>
#include <iostream>
#include <random>

#include "daemon/benchmark/simulated_series.hpp"
#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {
namespace {

constexpr double memory_tolerance_mib = 2;

struct ResourceUsage {
  double memory_mib = 0;
  std::ptrdiff_t descriptor_count = 0;
};

// The daemon releases freed memory after 3 s without a message, and by then no request or reload is in progress.
ResourceUsage measure_idle_usage(const Program& program) {
  std::this_thread::sleep_for(std::chrono::seconds(5));
  const std::filesystem::path proc_directory = "/proc/" + std::to_string(program.get_pid());
  // Anonymous memory only: the kernel may evict library pages at any time, which would hide a leak.
  const std::string totals = Program::read_text_file(proc_directory / "smaps_rollup");
  return {std::stod(totals.substr(totals.find("Anonymous:") + 10)) / 1024,
          std::distance(std::filesystem::directory_iterator(proc_directory / "fd"), {})};
}

int get_environment_int(const char* name, int default_value) {
  return std::getenv(name) ? std::stoi(std::getenv(name)) : default_value;
}

struct StoredFrameCounts {
  std::size_t frame_count = 0;
  std::size_t shifted_count = 0;
};

// Checks and deletes every file, so that the soak test needs little disk space.
void verify_and_delete_files(const DaemonFixture& fixture, StoredFrameCounts& counts) {
  for (const std::filesystem::path& file : fixture.list_output_files()) {
    const DoubleVector ids = read_frame_ids(file);
    REQUIRE(ids.back() + 1 == static_cast<double>(ids.size()));
    counts.frame_count += ids.size();
    counts.shifted_count += ids.size() - std::ranges::count(read_dataset_values(file, "/entry/drift/shift_x"), 0.0);
  }
  for (const auto& entry : std::filesystem::directory_iterator(fixture.directory / "out")) remove_all(entry.path());
}

}  // namespace

// The sanitizers replace malloc with their own, which retains freed memory.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("the memory of a large message is released when the daemon is idle", "[memory]") {
  DaemonFixture fixture;
  fixture.start();
  const auto measure_usage_after = [&](std::size_t byte_count, int rejected_count) {
    REQUIRE(fixture.sender.send({make_text_part("not a header"), make_text_part(std::string(byte_count, 'x'))}));
    fixture.send_numbered_frames(rejected_count, 1);
    fixture.wait_for_status("/frames/rejected", rejected_count);
    return measure_idle_usage(*fixture.daemon);
  };
  const ResourceUsage before = measure_usage_after(1, 1);
  CHECK(measure_usage_after(48 << 20, 2).memory_mib < before.memory_mib + memory_tolerance_mib);
}
#endif

TEST_CASE("thousands of series, with malformed messages and reloads, lose and leak nothing", "[.soak]") {
  const int total_frame_count = get_environment_int("SOAK_FRAMES", 1000000);
  const std::chrono::duration<double> duration(get_environment_int("SOAK_SECONDS", 1200));
  SimulatedSeries simulation(
      {.shape = {64, 64}, .sample_count = 500, .dark_count = 0, .flat_count = 0, .distinct_frame_count = 20});
  std::vector<Event> events;
  while (auto event = simulation.generate_next_event()) events.push_back(*event);
  // On a CPU a buffer pool slot becomes resident on first use, which in a large pool may happen at any time.
  DaemonFixture fixture({{"input.queue_mib", "16"}, {"tuning.ring_mib", "1"}, {"registration.model", "none"}});
  fixture.start();

  std::mt19937 random(1);
  const auto start = std::chrono::steady_clock::now();
  int sent_count = 0;
  int series_count = 0;
  StoredFrameCounts stored;
  const auto send_ten_series_and_reload = [&](const char* next_model) {
    for (int iteration = 0; iteration < 10; ++iteration, ++series_count) {
      const int frame_count = std::uniform_int_distribution(1, 500)(random);
      for (int index = 0; index <= frame_count; ++index)
        REQUIRE(fixture.sender.send(make_stins_message(events[index])));
      REQUIRE(fixture.sender.send({make_text_part("{\"htype\": 3")}));
      fixture.send_event(SeriesEnd{});
      sent_count += frame_count;
      std::this_thread::sleep_until(start + duration * sent_count / total_frame_count);
    }
    fixture.configure({{"registration.model", next_model}});
    kill(fixture.daemon->get_pid(), SIGHUP);
    fixture.wait_for_status("/series", series_count);
    verify_and_delete_files(fixture, stored);
  };
  // Registering every frame would be too slow on a CPU. Each cycle ends with the same settings active.
  const auto measure_usage_after = [&](int frame_count) {
    while (sent_count < frame_count) {
      for (const char* model : {"auto", "none", "none", "none", "none"}) send_ten_series_and_reload(model);
    }
    return measure_idle_usage(*fixture.daemon);
  };
  const ResourceUsage early = measure_usage_after(total_frame_count / 20);
  const ResourceUsage late = measure_usage_after(total_frame_count);

  const nlohmann::json status = fixture.get_status();
  std::cout << sent_count << " frames (" << stored.shifted_count << " shifted) in " << series_count << " series, "
            << status["uptime_s"] << " s; anonymous memory " << early.memory_mib << " to " << late.memory_mib
            << " MiB; descriptors " << early.descriptor_count << " to " << late.descriptor_count << "\n";
  CHECK(stored.frame_count == static_cast<std::size_t>(sent_count));
  CHECK(stored.shifted_count > 0);
  CHECK(status["frames"]["written"] == sent_count);
  CHECK(status["frames"]["rejected"] == series_count);
  CHECK(late.memory_mib < early.memory_mib + memory_tolerance_mib);
  CHECK(late.descriptor_count == early.descriptor_count);
  CHECK(fixture.stop() == 0);
}

}  // namespace driftd
