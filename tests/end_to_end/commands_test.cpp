#include "daemon/processing/settings.hpp"
#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {

TEST_CASE("invalid settings fail `run` and `check` with the file, line, key, value and allowed values", "[commands]") {
  const DaemonFixture fixture(TestSettings{{"registration.model", "wobbly"}});
  const ProgramResult result = run_driftd({GENERATE("run", "check"), fixture.get_config_path()});
  CHECK(result.exit_status > 0);
  CHECK_THAT(result.output, ContainsSubstring("driftd.yaml:9: registration.model: wobbly: must be one of translation"));
  CHECK(!std::filesystem::exists(fixture.directory / "out"));
}

TEST_CASE("an unavailable device or directory is reported with its line number", "[commands]") {
  DaemonFixture fixture(TestSettings{{"output.directory", "driftd.yaml/out"}});
  CHECK_THAT(run_driftd({"run", fixture.get_config_path()}).output,
             ContainsSubstring("driftd.yaml:7: output.directory: "));
  fixture.configure({{"output.directory", "out\ndevice: abacus"}});
  CHECK_THAT(run_driftd({"run", fixture.get_config_path()}).output,
             ContainsSubstring("driftd.yaml:8: device: abacus: "));
}

TEST_CASE("`check` validates the files and the device, and creates nothing", "[commands]") {
  DaemonFixture fixture;
  fixture.directory.write_file("dark.npy", make_uniform_npy(3));
  fixture.configure({{"correction.dark", "dark.npy"}});
  const ProgramResult result = run_driftd({"check", fixture.get_config_path()});
  CHECK_THAT(result.output, ContainsSubstring("48 x 64") && ContainsSubstring("a known drift is found"));
  CHECK(result.exit_status == 0);
  CHECK(!std::filesystem::exists(fixture.directory / "out"));
}

TEST_CASE("`demo` aligns its frames and prints the output path", "[commands]") {
  const TemporaryDirectory directory;
  const ProgramResult result = run_driftd({"demo", "--frames", "5", "--size", "256", "--output", directory.get_path()});
  CHECK_THAT(result.output, ContainsSubstring("5 of 5 frames") && ContainsSubstring("error    0.0"));
  REQUIRE(result.exit_status == 0);
  const std::string last_line = result.output.substr(result.output.rfind(directory.get_path()));
  CHECK(read_frame_ids(last_line.substr(0, last_line.find('\n'))).size() == 5);
}

TEST_CASE("`devices` marks the device that auto selects", "[commands]") {
  const ProgramResult result = run_driftd({"devices"});
  CHECK(result.exit_status == 0);
  CHECK_THAT(result.output, ContainsSubstring("compute units") && ContainsSubstring("device: auto"));
}

TEST_CASE("every example in config/ is valid unmodified", "[commands]") {
  int example_count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(DRIFTD_SOURCE "/config")) {
    if (entry.path().extension() != ".yaml") continue;
    CHECK_NOTHROW(read_settings(ConfigSection::load(entry.path())));
    ++example_count;
  }
  CHECK(example_count > 0);
}

}  // namespace driftd
