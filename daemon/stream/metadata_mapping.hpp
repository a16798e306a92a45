// Maps the header values of any protocol to acquisition metadata, series names and frame kinds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/events/events.hpp"
#include "daemon/stream/input_settings.hpp"

namespace driftd {

struct AcquisitionField {
  std::string_view name;
  std::optional<double> AcquisitionMetadata::* member;
  std::array<std::string_view, 8> aliases;  // in lower case without underscores
};

inline constexpr std::array<AcquisitionField, 7> acquisition_fields{{
    {"pixel_width_m", &AcquisitionMetadata::pixel_width_m, {"pixelsizex", "xpixelsize", "pixelsizem"}},
    {"pixel_height_m", &AcquisitionMetadata::pixel_height_m, {"pixelsizey", "ypixelsize", "pixelsizem"}},
    {"exposure_s", &AcquisitionMetadata::exposure_s, {"counttime", "exposuretime", "exposure", "acquiretime"}},
    {"time_s", &AcquisitionMetadata::time_s, {}},
    {"energy_ev", &AcquisitionMetadata::energy_ev, {"incidentenergy", "photonenergy"}},
    {"angle_deg",
     &AcquisitionMetadata::angle_deg,
     {"rotationangle", "angle", "samplerotation", "samplerotary", "sampleomega", "rotation", "omega", "theta"}},
    {"monitor", &AcquisitionMetadata::monitor, {"i0"}},
}};

enum class KindPreset { automatic, none, nexus, psi, tomoscan, areadetector };
constexpr auto get_enum_names(KindPreset /*unused*/) {
  return make_name_list("auto", "none", "nexus", "psi", "tomoscan", "areadetector");
}
std::vector<KindMarker> get_kind_markers(KindPreset preset);

// Sets the acquisition metadata, series name and frame kind of `event` from its header values. Returns a warning that
// is safe to log, or an empty string.
std::string apply_metadata_mapping(Event& event, const DecodeSettings& settings);

}  // namespace driftd
