#include "daemon/calibration/correction_settings.hpp"

#include <array>
#include <limits>

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

constexpr double min_positive_float = std::numeric_limits<float>::min();
constexpr double max_finite_float = std::numeric_limits<float>::max();

std::vector<DatasetUrl> read_calibration_urls(ConfigSection& correction, CalibrationRole role,
                                              const CalibrationDefaults& defaults) {
  const std::string_view key = get_enum_name(role);
  if (defaults.urls.contains(role) && !correction.has_key(key)) {
    correction.record_default_item(key, defaults.urls.at(role).to_string());
    return {defaults.urls.at(role)};
  }
  std::vector<DatasetUrl> urls;
  for (const std::string& text : correction.get_strings(key)) {
    urls.push_back(
        correction.run_with_key_context(key, [&] { return parse_dataset_url(text, correction.get_base_directory()); }));
  }
  return urls;
}

void read_scaling(ConfigSection& correction, const CalibrationDefaults& defaults, CorrectionSettings& settings) {
  bool is_automatic = false;
  for (const std::string& text : correction.get_strings("scale_by", {defaults.scale_by})) {
    const std::string quantity = to_lower_case(text);
    if (quantity != "auto" && quantity != "exposure" && quantity != "monitor" && quantity != "none") {
      correction.reject_value("scale_by", "must be auto, none, exposure, monitor, or a list of the last two");
    }
    is_automatic |= quantity == "auto";
    settings.scale_by_exposure |= quantity == "exposure";
    settings.scale_by_monitor |= quantity == "monitor";
  }
  settings.ignores_exposure = !is_automatic && !settings.scale_by_exposure && !settings.scale_by_monitor;
  settings.flat_acquisition.exposure_s =
      correction.get_optional_number("flat_exposure", min_positive_float, max_finite_float);
  settings.flat_acquisition.monitor =
      correction.get_optional_number("flat_monitor", min_positive_float, max_finite_float);
  settings.options.empty_region = correction.get_region("empty_region");
  settings.scale_automatically = is_automatic && !settings.options.empty_region;
  if (settings.options.empty_region && (settings.scale_by_exposure || settings.scale_by_monitor)) {
    correction.reject_value("scale_by", "empty_region already scales each frame; choose one of them");
  }
}

}  // namespace

const std::vector<DatasetUrl>& CorrectionSettings::get_urls(CalibrationRole role) const {
  return *std::array{&dark, &flat, &flat_dark, &mask}.at(static_cast<std::size_t>(role));
}

CorrectionSettings read_correction_settings(ConfigSection& correction, const CalibrationDefaults& defaults) {
  CorrectionSettings settings{.dark = read_calibration_urls(correction, CalibrationRole::dark, defaults),
                              .flat = read_calibration_urls(correction, CalibrationRole::flat, defaults),
                              .flat_dark = read_calibration_urls(correction, CalibrationRole::flat_dark, defaults),
                              .mask = read_calibration_urls(correction, CalibrationRole::mask, defaults)};
  settings.reduce_darks = correction.get_enum("reduce_darks", settings.reduce_darks);
  settings.reduce_flats = correction.get_enum("reduce_flats", settings.reduce_flats);
  settings.flats = correction.get_enum("flats", settings.flats);
  settings.flat_frames =
      correction.get_integers("flat_frames", {}, std::numeric_limits<int>::min(), std::numeric_limits<int>::max());
  if (!settings.flat_frames.empty() && settings.flats == FlatMode::pooled) {
    correction.reject_value("flat_frames", "this needs correction.flats: interpolated or latest");
  }
  read_scaling(correction, defaults, settings);

  CorrectionOptions& options = settings.options;
  options.roi = correction.get_region("roi");
  const std::vector<int> binning = correction.get_integers("binning", {1, 1}, 1, max_frame_side);
  if (binning.empty() || binning.size() > 2)
    correction.reject_value("binning", "must be [rows, columns], or one number for both");
  options.binning = {binning.front(), binning.back()};
  options.bin_by = correction.get_enum("bin_by", options.bin_by);
  options.zinger_threshold = static_cast<float>(correction.get_number("zinger_threshold", 0, 0, max_finite_float));
  options.minus_log = correction.get_bool("minus_log", options.minus_log);
  return settings;
}

}  // namespace driftd
