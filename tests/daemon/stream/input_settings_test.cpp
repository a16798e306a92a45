#include "daemon/stream/input_settings.hpp"

#include "daemon/config/config_section.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

InputSettings parse_input_yaml(const std::string& yaml) {
  ConfigSection input = ConfigSection::parse(yaml, "/etc/driftd/a.yaml");
  InputSettings settings = read_input_settings(input);
  input.reject_unknown_keys();
  return settings;
}

TEST_CASE("endpoint is the only required input setting", "[stream]") {
  CHECK(parse_input_yaml("endpoint: tcp://127.0.0.1:9999") == InputSettings{.endpoints = {"tcp://127.0.0.1:9999"}});
}

TEST_CASE("angle_deg: none also applies to a declared sweep", "[stream]") {
  CHECK(parse_input_yaml("{endpoint: 'tcp://127.0.0.1:9999', keys: {angle_deg: none}}").series.ignores_angles);
}

TEST_CASE("every input setting is read", "[stream]") {
  const InputSettings expected{
      .endpoints = {"tcp://127.0.0.1:1", "ipc:///etc/driftd/frames"},
      .socket = SocketType::sub,
      .bind = true,
      .overload = OverloadPolicy::drop,
      .queue_bytes = 2 << 20,
      .decode = {Protocol::adzmq,
                 "1",
                 {{"Mode", {{"D", FrameKind::dark}, {"4", FrameKind::flat}, {"5", FrameKind::flat}}}},
                 {{"angle_deg", "Rot"}}},
      .series = {8, 1 << 20, std::chrono::milliseconds(100), {{FrameKind::dark, 2}, {FrameKind::sample, 5}}, true}};
  CHECK(parse_input_yaml(R"(
endpoint: [tcp://127.0.0.1:1, ipc://frames]
socket: sub
bind: true
overload: drop
queue_mib: 2
protocol: adzmq
channel: 1
kinds: {key: Mode, dark: D, flat: [4, 5], pattern: [2 darks, 5 sample], repeat: true}
keys: {angle_deg: Rot}
reorder: {frames: 8, mib: 1, seconds: 0.1}
)") == expected);
}

TEST_CASE("errors for invalid input settings list the valid values", "[stream]") {
  const std::string valid_yaml = "endpoint: tcp://127.0.0.1:1\n";
  CHECK_THROWS_WITH(parse_input_yaml("bind: true"), ContainsSubstring("endpoint"));
  for (const std::string invalid_endpoint :
       {"127.0.0.1:9999", "tcp://127.0.0.1", "tcp://127.0.0.1:99999", "tcp://:1", "ipc://"}) {
    CHECK_THROWS_WITH(parse_input_yaml("endpoint: " + invalid_endpoint), ContainsSubstring("tcp://HOST:PORT"));
  }
  CHECK_THROWS_WITH(parse_input_yaml("endpoint: tcp://*:1"), ContainsSubstring("bind: true"));
  CHECK_THROWS_WITH(parse_input_yaml("endpoint: [ipc://a, ipc://a]"), ContainsSubstring("twice"));
  CHECK_THROWS_WITH(parse_input_yaml(valid_yaml + "protocol: eiger"), ContainsSubstring("dectris-v2"));
  CHECK_THROWS_WITH(parse_input_yaml(valid_yaml + "kinds: {dark: 1, flat: 1}"), ContainsSubstring("already assigned"));
  CHECK_THROWS_WITH(parse_input_yaml(valid_yaml + "kinds: {pattern: 3 dark 4 flat}"),
                    ContainsSubstring("[10 dark, 20 flat]"));
}

}  // namespace
}  // namespace driftd
