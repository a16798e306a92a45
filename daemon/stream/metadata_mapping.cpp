#include "daemon/stream/metadata_mapping.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <unordered_map>

#include "daemon/stream/header.hpp"
#include "daemon/stream/message.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

// Looks a key up by exact match first. Failing that, it ignores case and underscores, and searches the top level and
// the objects in which protocols put site-specific values.
class HeaderLookup {
 public:
  explicit HeaderLookup(const Metadata& metadata) : metadata_(metadata) {
    for (const auto& [key, value] : metadata) {
      const std::string_view name = strip_key_prefix(key);
      if (!name.contains('.')) by_normalised_key_.emplace(normalise_key(name), &value);
    }
  }

  const HeaderValue* find(std::string_view key) const {
    if (key.empty()) return nullptr;
    if (const auto exact = metadata_.find(key); exact != metadata_.end()) return &exact->second;
    const auto match = by_normalised_key_.find(normalise_key(key));
    return match == by_normalised_key_.end() ? nullptr : match->second;
  }

  // Also parses strings, since some senders cannot write JSON numbers.
  std::optional<double> get_number(std::string_view key) const {
    const HeaderValue* value = find(key);
    if (!value) return std::nullopt;
    if (const auto* integer = std::get_if<std::int64_t>(value)) return static_cast<double>(*integer);
    double real = NAN;
    if (const auto* text = std::get_if<std::string>(value)) {
      const char* end = text->data() + text->size();
      if (std::from_chars(text->data(), end, real).ptr != end) return std::nullopt;
    } else {
      real = std::get<double>(*value);
    }
    return std::isfinite(real) ? std::optional(real) : std::nullopt;
  }

  std::string get_text(std::string_view key) const {
    const HeaderValue* value = find(key);
    if (!value) return "";
    if (const auto* real = std::get_if<double>(value)) return std::format("{:g}", *real);
    return std::visit([](const auto& alternative) { return std::format("{}", alternative); }, *value);
  }

 private:
  static std::string_view strip_key_prefix(std::string_view key) {
    for (const std::string_view prefix :
         {"ndattr.", "user_data.", "appendix.", "addJsonHeader.", "image_attributes."}) {
      if (key.starts_with(prefix)) return key.substr(prefix.size());
    }
    return key;
  }

  static std::string normalise_key(std::string_view key) {
    std::string normalised = to_lower_case(key);
    std::erase(normalised, '_');
    return normalised;
  }

  const Metadata& metadata_;
  std::unordered_map<std::string, const HeaderValue*> by_normalised_key_;
};

// The key `energy` has no conventional unit. Monochromators for hard X-rays report keV, and those for soft X-rays eV.
std::optional<double> find_energy_without_unit(const HeaderLookup& header) {
  constexpr double max_energy_kev = 100;
  const std::optional<double> energy = header.get_number("energy");
  if (!(energy > 0)) return std::nullopt;
  return *energy < max_energy_kev ? 1e3 * *energy : *energy;
}

void find_acquisition_metadata(const HeaderLookup& header, const DecodeSettings& settings,
                               AcquisitionMetadata& acquisition) {
  for (const auto& [name, member, aliases] : acquisition_fields) {
    std::optional<double>& field_value = acquisition.*member;
    if (const auto configured_key = settings.keys.find(std::string(name)); configured_key != settings.keys.end()) {
      field_value = header.get_number(configured_key->second);
      continue;
    }
    if (!field_value) field_value = header.get_number(name);
    for (const std::string_view alias : aliases) {
      if (!field_value) field_value = header.get_number(alias);
    }
    if (!field_value && member == &AcquisitionMetadata::energy_ev) field_value = find_energy_without_unit(header);
  }
}

std::string find_series_name(const HeaderLookup& header, const DecodeSettings& settings) {
  if (const auto configured_key = settings.keys.find("name"); configured_key != settings.keys.end())
    return header.get_text(configured_key->second);
  for (const char* key : {"series_name", "filename", "fname"}) {
    if (std::string name = header.get_text(key); !name.empty()) return name;
  }
  return "";
}

std::string find_frame_kind(const HeaderLookup& header, const DecodeSettings& settings, FrameKind& kind) {
  for (const auto& [key, codes] : settings.kinds) {
    const std::string code = header.get_text(key);
    if (code.empty()) continue;
    if (const auto match = codes.find(code); match != codes.end()) {
      kind = match->second;
      return "";
    }
  }
  for (const KindMarker& marker : settings.kinds) {
    const auto is_sample = [](const auto& entry) { return entry.second == FrameKind::sample; };
    const std::string code = header.get_text(marker.key);
    if (!code.empty() && std::ranges::any_of(marker.codes, is_sample)) {
      return std::format("{} is {}, which input.kinds does not list; such frames are kept as sample frames",
                         quote_for_log(marker.key), quote_for_log(code));
    }
  }
  return "";
}

}  // namespace

std::vector<KindMarker> get_kind_markers(KindPreset preset) {
  using enum FrameKind;
  const KindMarker nexus{"image_key", {{"0", sample}, {"1", flat}, {"2", dark}, {"3", skip}}};
  const KindMarker psi{"image_attributes.scan_index", {{"0", dark}, {"1", flat}, {"2", sample}}};
  const KindMarker location{"HDF5FrameLocation",
                            {{"/exchange/data", sample},
                             {"/exchange/data_white", flat},
                             {"/exchange/data_white_pre", flat},
                             {"/exchange/data_white_post", flat},
                             {"/exchange/data_dark", dark}}};
  const KindMarker destination{"SaveDest", location.codes};
  KindMarker frame_type{"FrameType", location.codes};
  frame_type.codes.insert(
      {{"Projection", sample}, {"Normal", sample}, {"FlatField", flat}, {"DarkField", dark}, {"Background", dark}});
  switch (preset) {
    case KindPreset::automatic:
      return {nexus, psi, location, destination, frame_type};
    case KindPreset::nexus:
      return {nexus};
    case KindPreset::psi:
      return {psi};
    case KindPreset::tomoscan:
      frame_type.codes.insert(psi.codes.begin(), psi.codes.end());
      return {location, destination, frame_type};
    case KindPreset::areadetector:
      frame_type.codes.insert({{"0", sample}, {"1", dark}, {"2", flat}, {"3", sample}});
      return {frame_type};
    default:
      return {};
  }
}

std::vector<KindMarker> get_default_kind_markers() { return get_kind_markers(KindPreset::automatic); }

std::string apply_metadata_mapping(Event& event, const DecodeSettings& settings) {
  if (auto* start = std::get_if<SeriesStart>(&event)) {
    const HeaderLookup header(start->metadata);
    find_acquisition_metadata(header, settings, start->acquisition);
    start->name = find_series_name(header, settings);
  } else if (auto* frame = std::get_if<Frame>(&event)) {
    const HeaderLookup header(frame->metadata);
    find_acquisition_metadata(header, settings, frame->acquisition);
    frame->origin.series_name = find_series_name(header, settings);
    return find_frame_kind(header, settings, frame->kind);
  }
  return "";
}

}  // namespace driftd
