#include "daemon/stream/input_settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "daemon/config/config_section.hpp"
#include "daemon/stream/metadata_mapping.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_endpoint_count = 64;

bool is_tcp_endpoint(std::string_view endpoint) {
  const std::size_t colon = endpoint.rfind(':');
  if (!endpoint.starts_with("tcp://") || colon <= 6) return false;
  std::uint16_t port = 0;
  const char* end = endpoint.data() + endpoint.size();
  return std::from_chars(endpoint.data() + colon + 1, end, port).ptr == end && port != 0;
}

std::vector<std::string> read_endpoints(ConfigSection& input, bool should_bind) {
  input.require_key("endpoint", "tcp://127.0.0.1:9999");
  std::vector<std::string> endpoints = input.get_strings("endpoint");
  if (endpoints.empty() || endpoints.size() > max_endpoint_count)
    input.reject_value("endpoint", "must be 1 to 64 endpoints");
  for (std::string& endpoint : endpoints) {
    if (endpoint.starts_with("ipc://") && endpoint.size() > 6) {
      if (endpoint[6] != '@') endpoint = "ipc://" + (input.get_base_directory() / endpoint.substr(6)).string();
    } else if (!is_tcp_endpoint(endpoint)) {
      input.reject_value("endpoint", "must be tcp://HOST:PORT or ipc://PATH");
    } else if (!should_bind && endpoint.starts_with("tcp://*")) {
      input.reject_value("endpoint", "needs the sender's address, or `bind: true`");
    }
    if (std::ranges::count(endpoints, endpoint) > 1) input.reject_value("endpoint", "lists the same endpoint twice");
  }
  return endpoints;
}

// A configured key or configured codes override those of the preset.
std::vector<KindMarker> read_kind_markers(ConfigSection& kinds) {
  std::vector<KindMarker> markers = get_kind_markers(kinds.get_enum("preset", KindPreset::automatic));
  KindMarker custom{.key = kinds.get_string("key")};
  for (const std::string_view name : get_enum_names(FrameKind{})) {
    for (const std::string& code : kinds.get_strings(name)) {
      if (!custom.codes.emplace(code, *parse_enum_name<FrameKind>(name)).second)
        kinds.reject_value(name, "has a code that is already assigned");
    }
  }
  if (custom.key.empty() && custom.codes.empty()) return markers;
  const KindMarker preset = markers.empty() ? get_default_kind_markers().front() : markers.front();
  return {{custom.key.empty() ? preset.key : custom.key, custom.codes.empty() ? preset.codes : custom.codes}};
}

std::vector<KindRun> read_kind_pattern(ConfigSection& kinds) {
  std::vector<KindRun> pattern;
  for (const std::string& item : kinds.get_strings("pattern")) {
    std::istringstream tokens(to_lower_case(item));
    int frame_count = 0;
    std::string name;
    tokens >> frame_count >> name;
    if (name.ends_with('s')) name.pop_back();
    const auto kind = parse_enum_name<FrameKind>(name);
    if (!kind || frame_count < 1 || !tokens.eof()) {
      kinds.reject_value("pattern", "must be counts of dark, flat, sample or skip, such as [10 dark, 20 flat]");
    }
    pattern.push_back({*kind, frame_count});
  }
  return pattern;
}

DecodeSettings read_decode_settings(ConfigSection& input) {
  DecodeSettings decode{.protocol = input.get_enum("protocol", Protocol::automatic),
                        .channel = input.get_string("channel"),
                        .kinds = read_kind_markers(input.get_section("kinds"))};
  ConfigSection& keys = input.get_section("keys");
  const auto read_key = [&](std::string_view name) {
    if (std::string key = keys.get_string(name); !key.empty()) decode.keys.emplace(name, std::move(key));
  };
  read_key("name");
  for (const AcquisitionField& field : acquisition_fields) read_key(field.name);
  return decode;
}

std::size_t read_mebibytes(ConfigSection& section, std::string_view key, std::size_t default_bytes) {
  return static_cast<std::size_t>(section.get_integer(key, static_cast<int>(default_bytes >> 20), 1, 1 << 20)) << 20;
}

SeriesRules read_series_rules(ConfigSection& input) {
  const SeriesRules defaults;
  ConfigSection& reorder = input.get_section("reorder");
  ConfigSection& kinds = input.get_section("kinds");
  const double seconds =
      reorder.get_number("seconds", std::chrono::duration<double>(defaults.reorder_timeout).count(), 0, 60);
  return {.reorder_frame_count = static_cast<std::size_t>(
              reorder.get_integer("frames", static_cast<int>(defaults.reorder_frame_count), 0, 10000)),
          .reorder_bytes = read_mebibytes(reorder, "mib", defaults.reorder_bytes),
          .reorder_timeout = std::chrono::milliseconds(std::lround(1000 * seconds)),
          .pattern = read_kind_pattern(kinds),
          .repeats_pattern = kinds.get_bool("repeat", false)};
}

}  // namespace

InputSettings read_input_settings(ConfigSection& input) {
  InputSettings settings;
  settings.bind = input.get_bool("bind", settings.bind);
  settings.endpoints = read_endpoints(input, settings.bind);
  settings.socket = input.get_enum("socket", settings.socket);
  settings.overload = input.get_enum("overload", settings.overload);
  settings.queue_bytes = read_mebibytes(input, "queue_mib", settings.queue_bytes);
  settings.decode = read_decode_settings(input);
  settings.series = read_series_rules(input);
  const auto angle_key = settings.decode.keys.find("angle_deg");
  settings.series.ignores_angles = angle_key != settings.decode.keys.end() && angle_key->second == "none";
  return settings;
}

}  // namespace driftd
