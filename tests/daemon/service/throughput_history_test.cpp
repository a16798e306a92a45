#include "daemon/service/throughput_history.hpp"

#include "tests/support/catch.hpp"

namespace driftd {

TEST_CASE("a stall is attributed to the stage with pending frames, and idle time is not a stall", "[service]") {
  const auto [completed, written, expected_device_stall, expected_disk_stall] =
      GENERATE(table<unsigned, unsigned, int, int>({{9, 9, 0, 0}, {5, 5, 3, 0}, {5, 2, 0, 3}}));
  ThroughputHistory history;
  for (const double time : {0, 1, 2, 5000}) history.add_sample({time, 9, 9, completed, written});
  CHECK(history.get_device_stall_duration().count() == expected_device_stall);
  CHECK(history.get_disk_stall_duration().count() == expected_disk_stall);
  history.add_sample({5001, 99, 99, completed + 1, written});
  CHECK(history.get_device_stall_duration().count() + history.get_disk_stall_duration().count() == 0);
}

TEST_CASE("rates are averaged over the requested window", "[service]") {
  ThroughputHistory history;
  CHECK(history.compute_rates(5).received == 0);
  for (unsigned second = 0; second <= 1000; ++second) history.add_sample({1.0 * second, 10 * std::min(second, 990U)});
  CHECK(history.compute_rates(5).received == 0);
  CHECK(history.compute_rates(20).received == 5);
}

}  // namespace driftd
