#include "daemon/config/config_section.hpp"

#include <random>

#include "daemon/system/temporary_directory.hpp"
#include "pipeline/core/processing_options.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

// Reads one key of every type.
std::string read_example_settings(const std::string& yaml, const ConfigOverrides& overrides = {}) {
  ConfigSection root = ConfigSection::parse(yaml, "/beamline/a.yaml", overrides);
  ConfigSection& part = root.get_section("part");
  part.get_bool("flag", false);
  part.get_integer("count", 3, 1, 9);
  part.get_number("limit", INFINITY, 0, INFINITY);
  part.get_number("fill", NAN, -10, 10);
  part.get_enum("model", MotionModel::automatic);
  part.get_strings("names");
  part.get_region("region");
  part.get_path("directory");
  root.get_string("device");
  root.reject_unknown_keys();
  return root.to_yaml();
}

}  // namespace

TEST_CASE("the active settings include the defaults and round-trip", "[settings]") {
  const std::string yaml =
      read_example_settings("part: {names: ['a, b', 'null', '#'], directory: out, region: [0, 1, 2, 3]}");
  CHECK(yaml ==
        "part:\n  names: [\"a, b\", \"null\", \"#\"]\n  directory: /beamline/out\n  region: [0, 1, 2, 3]\n"
        "  flag: false\n  count: 3\n  limit: .inf\n  fill: .nan\n  model: auto\n");
  CHECK(read_example_settings(yaml) == yaml);
}

TEST_CASE("BOM, CRLF, comments, letter case and JSON syntax do not change the values", "[settings]") {
  const std::string variant =
      GENERATE("\xef\xbb\xbfpart:\r\n  flag: true\r\n  count: 4\r\n  model: rigid\r\n",
               "---\npart:\n    flag: Yes # why\n    count: +4\n    model: RIGID\n...\n",
               "{\"part\": {\"flag\": \"on\", \"count\": \"4\", \"model\": \"Rigid\", \"limit\": null}}\n---\n");
  CHECK(read_example_settings(variant) == read_example_settings("part:\n  flag: true\n  count: 4\n  model: rigid"));
}

TEST_CASE("an error gives file, line, key, value and what is allowed", "[settings]") {
  const auto [yaml, expected_message] = GENERATE(table<std::string, std::string>({
      {"part:\n\n  count: 10", "/beamline/a.yaml:3: part.count: 10: must be an integer from 1 to 9"},
      {"part: {count: 2.5}", "part.count: 2.5: must be an integer"},
      {"part: {count: [1]}", "part.count: [1]: must be an integer"},
      {"part:\n  limit: 1,5", "part.limit: 1,5: must be a number"},
      {"part: {limit: .nan}", "part.limit: .nan: must be a number"},
      {"part: {fill: .inf}", "part.fill: .inf: must be a number from -10 to 10"},
      {"part: {region: [0, 0, 0, 4]}", "must be [first row, first column, rows, columns]"},
      {"part: {model: \"\\e[2J\"}", "part.model: \\x1b[2J: must be one of translation, rigid"},
      {"part: {directory: ~/out}", "is not expanded"},
      {"part: 3", "a.yaml:1: part: 3: must be a section"},
      {"part:\n  cuont: 2", "a.yaml:2: part.cuont: unknown key; did you mean count?"},
      {"Part:\n  count: 2", "did you mean part?"},
      {"count: 2", "did you mean part.count?"},
      {"part:\n  zebra:", "part.zebra: unknown key. The keys here are flag, count"},
      {"part:\n  count: 1\n  count: 2", "a.yaml:3: count is given twice; first on line 2"},
      {"device: a\n---\ndevice: b", "a.yaml:3: a second document"},
      {"part:\n\tcount: 1", "a.yaml:2:"},
      {"device:\u00a0cpu\npart:\n  count: 1", "no-break spaces"},
      {"device: cpu\rpart:\r  count: 1", "not CR alone"},
      {"device=cpu", "expected lines of the form"},
  }));
  CHECK_THROWS_WITH(read_example_settings(yaml), ContainsSubstring(expected_message));
}

TEST_CASE("an override replaces the file's value at its position, or follows the file's keys", "[settings]") {
  CHECK(read_example_settings("part: {count: 4, flag: true}\ndevice: {a: b}",
                              {{"part.model", "rigid"}, {"part.count", "5"}, {"device", "cpu"}}) ==
        "part:\n  count: 5\n  flag: true\n  model: rigid\n  limit: .inf\n  fill: .nan\ndevice: cpu\n");
  CHECK(ConfigSection::parse("", "settings", {{"part.count", "5"}}).has_key("part"));
}

TEST_CASE("an override is validated, and cited without a line number", "[settings]") {
  CHECK_THROWS_WITH(read_example_settings("part: {count: 4}", {{"part.count", "10"}}),
                    "/beamline/a.yaml: part.count: 10: must be an integer from 1 to 9");
  CHECK_THROWS_WITH(read_example_settings("", {{"part.cuont", "1"}}), ContainsSubstring("did you mean count?"));
  CHECK_THROWS_WITH(read_example_settings("part: 3", {{"part.count", "1"}}), ContainsSubstring("must be a section"));
}

TEST_CASE("the error for a missing key names its misspelling", "[settings]") {
  CHECK_THROWS_WITH(ConfigSection::parse("a: 1\nendpiont: x").require_key("endpoint", "y"),
                    "settings:2: endpiont: unknown key; did you mean endpoint?");
  CHECK_THROWS_WITH(ConfigSection::parse("").get_section("input").require_key("endpoint", "y"),
                    "settings: input.endpoint is required, as in \"endpoint: y\"");
}

TEST_CASE("size, nesting and aliases have limits", "[settings]") {
  std::string nested_aliases = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    nested_aliases += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    for (int copy = 0; copy < 8; ++copy) nested_aliases += "*a" + std::to_string(level - 1) + ", ";
    nested_aliases += "x]\n";
  }
  CHECK_THROWS_WITH(ConfigSection::parse(nested_aliases), ContainsSubstring("with aliases expanded"));
  CHECK_THROWS_WITH(ConfigSection::parse("a: &a [*a]"), ContainsSubstring("an alias cannot be inside"));
  CHECK_THROWS_WITH(ConfigSection::parse("a: " + std::string(100, '[') + std::string(100, ']')),
                    ContainsSubstring("nested over"));
  CHECK_THROWS_WITH(ConfigSection::load("/dev/zero"), ContainsSubstring("too large"));
  CHECK_THROWS_AS(ConfigSection::parse(","), SettingsError);
  CHECK(ConfigSection::parse("a: &a [1, 2]\nb: *a").get_integers("b", {}, 0, 9) == std::vector{1, 2});
}

TEST_CASE("the error for an unreadable file gives its name and the cause", "[settings]") {
  const TemporaryDirectory directory;
  CHECK_THROWS_WITH(ConfigSection::load(directory / "absent.yaml"), ContainsSubstring("absent.yaml: No such file"));
  CHECK_THROWS_WITH(ConfigSection::load(directory.get_path()), ContainsSubstring("Is a directory"));
}

TEST_CASE("mutated YAML throws SettingsError or round-trips", "[settings]") {
  const std::string valid_yaml = "device: &d cpu\npart:\n  names: [a, *d]\n  region: [0, 1, 2, 3]\n  limit: 1.5\n";
  const std::string syntax_characters = "[]{}:,&*!|>'\"#-?\n \t%";
  std::mt19937 random(1);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    std::string yaml = valid_yaml;
    for (int edit = 0; edit < 2; ++edit)
      yaml[random() % yaml.size()] = syntax_characters[random() % syntax_characters.size()];
    try {
      yaml = read_example_settings(yaml);
    } catch (const SettingsError&) {
      continue;
    }
    REQUIRE(read_example_settings(yaml) == yaml);
  }
}

}  // namespace driftd
