#include "daemon/processing/settings.hpp"

#include <algorithm>
#include <bit>

#include "daemon/calibration/calibration_files.hpp"
#include "daemon/system/log.hpp"
#include "pipeline/core/strings.hpp"
#include "pipeline/core/validation.hpp"

namespace driftd {
namespace {

// The `registration:` section before its images are loaded: all keys are validated first, since loading may be slow.
struct RegistrationKeys {
  RegistrationOptions options;
  std::optional<DatasetUrl> reference;
  std::optional<DatasetUrl> mask;
};

std::optional<DatasetUrl> read_image_url(ConfigSection& section, std::string_view key) {
  if (!section.has_key(key)) return std::nullopt;
  return section.run_with_key_context(
      key, [&] { return parse_dataset_url(section.get_string(key), section.get_base_directory()); });
}

void read_reference_setting(ConfigSection& section, RegistrationKeys& keys) {
  const std::string reference = section.get_string("reference", "first");
  if (to_lower_case(reference) == "first") return;
  if (reference.find_first_not_of("+-.0123456789") == std::string::npos) {
    keys.options.reference_frame_count = section.get_integer("reference", 1, 1, 1000);
    return;
  }
  if (reference.find_first_of("./") == std::string::npos) {
    section.reject_value("reference", "must be first, a number of frames to average, or an image file");
  }
  keys.reference = read_image_url(section, "reference");
}

RegistrationKeys read_registration_keys(ConfigSection& section) {
  constexpr std::array methods{SearchMethod::automatic, SearchMethod::sift, SearchMethod::correlation};
  RegistrationKeys keys;
  RegistrationOptions& options = keys.options;
  options.model = section.get_enum("model", options.model);
  options.method = methods.at(section.get_choice_index(
      "method", 0, make_name_list(get_enum_name(methods[0]), get_enum_name(methods[1]), get_enum_name(methods[2]))));
  read_reference_setting(section, keys);
  options.renew_reference = section.get_bool("renew_reference", options.renew_reference);
  options.region = section.get_region("region");
  keys.mask = read_image_url(section, "mask");
  options.max_drift = section.get_number("max_drift", options.max_drift, 0.01, INFINITY);
  return keys;
}

RegistrationOptions load_registration(const ConfigSection& section, const RegistrationKeys& keys) {
  RegistrationOptions options = keys.options;
  if (keys.reference)
    options.reference = section.run_with_key_context("reference", [&] { return load_reference(*keys.reference); });
  if (keys.mask) options.mask = section.run_with_key_context("mask", [&] { return load_mask(*keys.mask); });
  return options;
}

Tuning read_tuning(ConfigSection& section) {
  constexpr int max_accepted_group_size = 1024;
  Tuning tuning{.batch_size = section.get_integer("batch", 0, 0, Tuning::max_batch_size),
                .pool_mib = section.get_integer("ring_mib", 0, 0, Tuning::max_pool_mib),
                .group_size = section.get_integer("group_size", 0, 0, max_accepted_group_size),
                .vector_width = section.get_integer("lanes", 0, 0, Tuning::vector_widths.back()),
                .upload_thread_count = section.get_integer("staging_threads", 0, 0, Tuning::max_thread_count)};
  if (std::popcount<unsigned>(tuning.group_size) > 1) section.reject_value("group_size", "must be 0 or a power of two");
  if (!std::ranges::contains(Tuning::vector_widths, tuning.vector_width)) {
    section.reject_value("lanes", "must be one of " + join_values(Tuning::vector_widths, ", "));
  }
  if (tuning.group_size > Tuning::max_group_size) {
    tuning.group_size = Tuning::max_group_size;
    log_warning("{}: the kernels use work-groups of at most {}", section.format_citation("group_size"),
                tuning.group_size);
  }
  return tuning;
}

}  // namespace

std::optional<Shape> Settings::get_detector_shape() const {
  for (const SharedCalibrationImage& calibration_image :
       {calibration.dark, calibration.flat, calibration.flat_dark, calibration.mask}) {
    if (calibration_image) return calibration_image->image->shape;
  }
  if (registration.mask) return registration.mask->shape;
  return std::nullopt;
}

Settings read_settings(ConfigSection root, SettingsMode mode, const CalibrationDefaults& calibration_defaults) {
  Settings settings{.mode = mode};
  settings.device = root.get_string("device", settings.device);
  // Query every section first, so that a misspelt section name is reported instead of its missing keys.
  ConfigSection& input = root.get_section("input");
  ConfigSection& correction = root.get_section("correction");
  ConfigSection& registration = root.get_section("registration");
  ConfigSection& output = root.get_section("output");
  ConfigSection& monitor = root.get_section("monitor");
  ConfigSection& publish = root.get_section("publish");
  ConfigSection& tuning = root.get_section("tuning");
  root.reject_unknown_keys(ConfigSection::Depth::shallow);

  if (mode == SettingsMode::streaming || root.has_key("input")) settings.input = read_input_settings(input);
  settings.correction = read_correction_settings(correction, calibration_defaults);
  const RegistrationKeys registration_keys = read_registration_keys(registration);
  settings.output = read_output_settings(output);
  settings.monitor = read_monitor_settings(monitor);
  settings.publish = read_publish_settings(publish);
  settings.tuning = read_tuning(tuning);
  settings.writer_thread_count = tuning.get_integer("writer_threads", 0, 0, 64);
  root.reject_unknown_keys();
  settings.yaml = root.to_yaml();
  settings.values = root.get_active_values();
  settings.device_citation = root.format_citation("device");
  settings.directory_citation = output.format_citation("directory");

  settings.calibration = load_calibration(settings.correction, &correction);
  settings.registration = load_registration(registration, registration_keys);
  if (const std::optional<Shape> detector_shape = settings.get_detector_shape()) {
    const auto validate = [&](std::string_view key, const ProcessingOptions& options) {
      root.run_with_key_context(key, [&] { validate_options(options, *detector_shape); });
    };
    root.run_with_key_context("correction",
                              [&] { validate_calibration(*settings.calibration.calibration, *detector_shape); });
    // Each step adds one section, so that an error cites the section that causes it.
    validate("correction", {settings.correction.options});
    validate("output", {settings.correction.options, {}, settings.output.resample});
    validate("registration", settings.get_processing_options());
  }
  return settings;
}

}  // namespace driftd
