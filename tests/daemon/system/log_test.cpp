#include "daemon/system/log.hpp"

#include "tests/support/catch.hpp"

namespace driftd {

TEST_CASE("untrusted text cannot inject a log line or a terminal escape sequence", "[log]") {
  CHECK(to_printable("a\nb\x1b[0m\x7f") == "a\\x0ab\\x1b[0m\\x7f");
  CHECK(to_printable("5 µm, 试样") == "5 µm, 试样");
  CHECK(to_printable("\xc2\x9b \xff \xed\xa0\x80 \xe2\x82") == "\\xc2\\x9b \\xff \\xed\\xa0\\x80 \\xe2\\x82");
  CHECK(to_printable("µµµ", 3) == "µµ...");
}

TEST_CASE("a burst of warnings is rate-limited", "[log]") {
  ThrottledLog log;
  for (int number = 0; number < 1000; ++number) log.log_warning("flood\n{}", number);
  CHECK(get_recent_warnings().back().text == "flood\\x0a4");
}

}  // namespace driftd
