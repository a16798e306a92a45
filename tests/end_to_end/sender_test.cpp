#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {

TEST_CASE("`simulate` drives the daemon in each protocol", "[sender]") {
  const std::string endpoint = find_free_endpoint();
  DaemonFixture fixture({{"registration.model", "none"}, {"input.endpoint", endpoint}});
  fixture.start();
  for (const Protocol protocol : sendable_protocols) {
    const ProgramResult result =
        run_driftd({"simulate", "--endpoint", endpoint, "--protocol", std::string(get_enum_name(protocol)),
                    "--compression", "bslz4", "--rows", "48", "--columns", "64", "--frames", "3"});
    REQUIRE(result.exit_status == 0);
  }
  const nlohmann::json frames = fixture.wait_for_status("/frames/written", 12)["frames"];
  CHECK((frames["calibration"] == 40 && frames["rejected"] == 0 && frames["missing"] == 0));
  REQUIRE(fixture.stop() == 0);
  REQUIRE(fixture.list_output_files().size() == 4);
  const DoubleVector expected_pixels = read_dataset_values(fixture.list_output_files()[0], "/entry/data/data");
  CHECK((expected_pixels[0] > 0.1 && expected_pixels[0] < 1.2));
  for (const auto& file : fixture.list_output_files())
    CHECK((read_dataset_values(file, "/entry/data/data") == expected_pixels));
}

TEST_CASE("`replay` sends a saved scan under its own name and numbers", "[sender]") {
  DaemonFixture fixture({{"registration.model", "none"}, {"input.endpoint", "ipc://frames"}, {"input.bind", "true"}});
  fixture.directory.write_file("wood_0.npy", make_uniform_npy(5));
  fixture.directory.write_file("wood_1.npy", make_uniform_npy(7));
  fixture.directory.write_file("wood_2.npy", make_uniform_npy(9));
  fixture.start();
  const std::string endpoint = "ipc://" + (fixture.directory / "frames").string();
  REQUIRE(run_driftd({"replay", fixture.directory / "wood_*.npy?slice=1:", "--connect", "--endpoint", endpoint})
              .exit_status == 0);
  fixture.wait_for_status("/frames/written", 2);
  REQUIRE(fixture.stop() == 0);
  CHECK(read_first_pixels(fixture.list_output_files().at(0)) == DoubleVector{7, 9});
  CHECK(read_dataset_values(fixture.list_output_files()[0], "/entry/drift/frame_id") == DoubleVector{1, 2});
  CHECK_THAT(fixture.list_output_files()[0].filename(), ContainsSubstring("wood"));

  const ProgramResult result = run_driftd({"replay", fixture.directory / "absent.h5"});
  CHECK(result.exit_status == 1);
  CHECK_THAT(result.output, ContainsSubstring("absent.h5"));
}

}  // namespace driftd
