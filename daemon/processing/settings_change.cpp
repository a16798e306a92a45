#include "daemon/processing/settings_change.hpp"

#include <algorithm>
#include <format>
#include <iterator>
#include <set>

#include "daemon/calibration/calibration_set.hpp"
#include "pipeline/core/strings.hpp"
#include "pipeline/core/validation.hpp"

namespace driftd {
namespace {

std::set<std::string> find_changed_keys(const Settings& first, const Settings& second) {
  std::vector<std::pair<std::string, std::string>> differences;
  std::set_symmetric_difference(first.values.begin(), first.values.end(), second.values.begin(), second.values.end(),
                                std::back_inserter(differences));
  std::set<std::string> keys;
  for (const auto& difference : differences) keys.insert(difference.first);
  return keys;
}

bool is_reloadable(const std::string& key) {
  return key.starts_with("correction.") || key.starts_with("registration.") || key.starts_with("output.");
}

bool is_calibration_image_key(const std::string& key) {
  return key.starts_with("correction.") && parse_enum_name<CalibrationRole>(key.substr(key.find('.') + 1));
}

}  // namespace

SettingsChange plan_settings_change(const Settings& active, const Settings& requested,
                                    std::optional<Shape> detector_shape) {
  const std::set<std::string> keys = find_changed_keys(active, requested);
  std::vector<std::string> restart_keys;
  std::remove_copy_if(keys.begin(), keys.end(), std::back_inserter(restart_keys), is_reloadable);
  if (!restart_keys.empty())
    throw SettingsError(std::format("a change of {} needs a restart", join_values(restart_keys, ", ")));
  try {
    if (detector_shape) {
      validate_calibration(*requested.calibration.calibration, *detector_shape);
      validate_options(requested.get_processing_options(), *detector_shape);
    }
  } catch (const std::invalid_argument& error) {
    return {false, std::format("active from the next series, but frames of the latest shape would not be corrected: {}",
                               error.what())};
  }
  if (keys.empty()) return {true, "no setting has changed; the files that they name were read again"};
  const bool is_immediate = std::ranges::all_of(keys, is_calibration_image_key);
  return {is_immediate,
          std::format("active from the next {}: {}", is_immediate ? "frame" : "series", join_values(keys, ", "))};
}

}  // namespace driftd
