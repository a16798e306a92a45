#include "daemon/readers/nexus_metadata.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

using UnitFactors = std::map<std::string_view, double>;

struct NexusFieldRule {
  std::optional<double> AcquisitionMetadata::* field;
  std::vector<std::string_view> path_suffixes;
  UnitFactors units;  // empty accepts any unit; else unlisted units are ignored
};

const std::vector<NexusFieldRule>& get_nexus_field_rules() {
  constexpr double degrees_per_radian = 180 / std::numbers::pi;
  static const UnitFactors length_units{{"m", 1},         {"mm", 1e-3},      {"um", 1e-6},         {"µm", 1e-6},
                                        {"micron", 1e-6}, {"microns", 1e-6}, {"micrometer", 1e-6}, {"nm", 1e-9}};
  static const std::vector<NexusFieldRule> rules{
      {&AcquisitionMetadata::angle_deg,
       {"/rotation_angle", "/theta", "/angle", "_theta_value"},
       {{"", 1},
        {"°", 1},
        {"deg", 1},
        {"degree", 1},
        {"degrees", 1},
        {"rad", degrees_per_radian},
        {"radian", degrees_per_radian},
        {"radians", degrees_per_radian}}},
      {&AcquisitionMetadata::exposure_s,
       {"/count_time", "/exposure_time", "/exposure"},
       {{"", 1}, {"s", 1}, {"sec", 1}, {"second", 1}, {"seconds", 1}, {"ms", 1e-3}, {"us", 1e-6}}},
      {&AcquisitionMetadata::energy_ev,
       {"/incident_energy", "/monochromator/energy", "/frames/energy"},
       {{"ev", 1}, {"kev", 1e3}}},
      {&AcquisitionMetadata::monitor, {"/control/data", "/frames/monitor"}, {}},
      {&AcquisitionMetadata::pixel_width_m, {"/x_pixel_size"}, length_units},
      {&AcquisitionMetadata::pixel_height_m, {"/y_pixel_size"}, length_units}};
  return rules;
}

std::string_view get_nexus_entry(std::string_view group) { return group.substr(0, group.find('/', 1)); }

// Prefers a per-image dataset to a scalar, then the highest path affinity.
const DatasetInfo* find_nearest_metadata(const NexusFieldRule& rule, const DatasetListing& listing,
                                         const std::vector<const DatasetInfo*>& aliases) {
  const DatasetInfo& stack = *aliases.front();
  const DatasetInfo* best = nullptr;
  int best_rank = 0;
  for (const DatasetInfo& dataset : listing.datasets) {
    const bool has_matching_name =
        std::ranges::any_of(rule.path_suffixes, [&](auto suffix) { return dataset.path.ends_with(suffix); });
    const bool is_per_image = dataset.dimensions == std::vector{stack.get_image_count()};
    const bool is_scalar = dataset.dimensions.empty() || dataset.dimensions == std::vector<std::uint64_t>{1};
    const bool is_for_other_stack =
        dataset.path.starts_with("/entry/calibration/") && dataset.get_group_path() != stack.get_group_path();
    if (!has_matching_name || !dataset.type || !(is_per_image || is_scalar) || is_for_other_stack) continue;
    const int rank = compute_path_affinity(aliases, dataset) * (is_per_image ? 4 : 1);
    if (rank > best_rank) std::tie(best, best_rank) = std::pair(&dataset, rank);
  }
  return best;
}

}  // namespace

int compute_path_affinity(const DatasetInfo& first, const DatasetInfo& second) {
  if (first.get_group_path() == second.get_group_path()) return 3;
  if (get_nexus_entry(first.get_group_path()) != get_nexus_entry(second.get_group_path())) return 0;
  return first.get_group_path().substr(first.get_group_path().rfind('/')) ==
                 second.get_group_path().substr(second.get_group_path().rfind('/'))
             ? 2
             : 1;
}

int compute_path_affinity(const std::vector<const DatasetInfo*>& aliases, const DatasetInfo& second) {
  int max_affinity = 0;
  for (const DatasetInfo* alias : aliases) max_affinity = std::max(max_affinity, compute_path_affinity(*alias, second));
  return max_affinity;
}

NexusMetadata::NexusMetadata(const Hdf5InputFile& file, const DatasetListing& listing,
                             const std::vector<const DatasetInfo*>& aliases) {
  for (const NexusFieldRule& rule : get_nexus_field_rules()) {
    const DatasetInfo* best = find_nearest_metadata(rule, listing, aliases);
    if (best == nullptr) continue;
    const auto unit = rule.units.find(to_lower_case(file.read_string_attribute(best->path, "units")));
    if (!rule.units.empty() && unit == rule.units.end()) continue;
    auto& values = columns_.emplace_back(rule.field, file.read_doubles(best->path)).second;
    for (double& value : values) value *= rule.units.empty() ? 1 : unit->second;
  }
}

AcquisitionMetadata NexusMetadata::at(std::size_t image_index) const {
  AcquisitionMetadata acquisition;
  for (const auto& [field, values] : columns_) {
    const double value = values.at(values.size() == 1 ? 0 : image_index);
    if (std::isfinite(value)) acquisition.*field = value;
  }
  return acquisition;
}

}  // namespace driftd
