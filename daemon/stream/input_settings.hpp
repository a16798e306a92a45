// The `input:` section of the settings.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "daemon/events/events.hpp"
#include "pipeline/core/enum_names.hpp"

namespace driftd {

enum class SocketType { pull, sub };
constexpr auto get_enum_names(SocketType /*unused*/) { return make_name_list("pull", "sub"); }

enum class Protocol { automatic, array, stins, numpy, dectris_v1, dectris_v2, adzmq, psi, sls };
constexpr auto get_enum_names(Protocol /*unused*/) {
  return make_name_list("auto", "array-1.0", "stins", "numpy", "dectris-v1", "dectris-v2", "adzmq", "psi", "sls");
}

enum class OverloadPolicy { wait, drop };
constexpr auto get_enum_names(OverloadPolicy /*unused*/) { return make_name_list("wait", "drop"); }

// A header key whose value gives the frame kind.
struct KindMarker {
  std::string key;
  std::map<std::string, FrameKind> codes;  // numeric codes as decimal strings

  bool operator==(const KindMarker&) const = default;
};

// The unambiguous conventions, used by `preset: auto`.
std::vector<KindMarker> get_default_kind_markers();

// Options for decode_message().
struct DecodeSettings {
  Protocol protocol = Protocol::automatic;
  std::string channel;  // a name or a zero-based index; empty selects the first
  std::vector<KindMarker> kinds = get_default_kind_markers();
  std::map<std::string, std::string> keys;  // field name, such as "angle_deg" or "name", to header key

  bool operator==(const DecodeSettings&) const = default;
};

struct KindRun {
  FrameKind kind = FrameKind::sample;
  std::int64_t frame_count = 0;

  bool operator==(const KindRun&) const = default;
};

// Options for grouping frames into series.
struct SeriesRules {
  // Out-of-order frames are buffered until any of these three limits is exceeded.
  std::size_t reorder_frame_count = 256;
  std::size_t reorder_bytes = std::size_t{512} << 20;
  std::chrono::milliseconds reorder_timeout{500};
  std::vector<KindRun> pattern;  // kinds by index in the series; frames beyond it keep their own kind
  bool repeats_pattern = false;
  bool ignores_angles = false;  // `keys.angle_deg` is `none`

  bool operator==(const SeriesRules&) const = default;
};

struct InputSettings {
  std::vector<std::string> endpoints;
  SocketType socket = SocketType::pull;
  bool bind = false;
  OverloadPolicy overload = OverloadPolicy::wait;
  std::size_t queue_bytes = std::size_t{512} << 20;
  DecodeSettings decode;
  SeriesRules series;

  bool operator==(const InputSettings&) const = default;
};

class ConfigSection;

// Throws SettingsError.
InputSettings read_input_settings(ConfigSection& input);

}  // namespace driftd
