#include <algorithm>

#include "daemon/system/temporary_directory.hpp"
#include "daemon/writer/series_directory.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

TEST_CASE("series names sort chronologically within a millisecond, across restarts and when the clock steps back",
          "[writer]") {
  const TemporaryDirectory directory;
  auto now = std::chrono::system_clock::now();
  std::vector<std::string> names;
  for (int restart = 0; restart < 3; ++restart, now -= std::chrono::hours(1)) {
    SeriesNamer namer;
    for (const char* title : {"zebra", "", "ant", "ant"})
      names.push_back(namer.create_series_directory(directory.get_path(), title, now)->get_master_name());
  }
  CHECK(std::ranges::adjacent_find(names, std::greater_equal{}) == names.end());
}

TEST_CASE("a sender's title is sanitised against path traversal and shell metacharacters", "[writer]") {
  const TemporaryDirectory directory;
  SeriesNamer namer;
  const auto get_suffix = [&](const std::string& title) {
    return namer.create_series_directory(directory.get_path(), title, {})->get_master_name().substr(20);
  };
  CHECK(get_suffix("/data/visit/scan-12.h5") == "_scan-12.h5");
  CHECK(get_suffix("C:\\data\\a b;$(c)\n") == "_a_b___c__.h5");
  CHECK(get_suffix("../..") == ".h5");
  CHECK(get_suffix(std::string(1000, 'x')).size() == 104);
}

}  // namespace
}  // namespace driftd
