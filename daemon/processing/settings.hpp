// A validated settings file, with the images that it names loaded.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "daemon/calibration/correction_settings.hpp"
#include "daemon/config/config_section.hpp"
#include "daemon/monitor/monitor_settings.hpp"
#include "daemon/stream/input_settings.hpp"
#include "daemon/writer/output_settings.hpp"
#include "pipeline/core/tuning.hpp"

namespace driftd {

// In offline mode, the `input:` section is optional.
enum class SettingsMode { streaming, offline };

struct Settings {
  SettingsMode mode = SettingsMode::streaming;
  std::string device = "auto";
  InputSettings input;
  CorrectionSettings correction;
  CalibrationSet calibration;  // from the files that `correction` names
  RegistrationOptions registration;
  OutputSettings output;
  MonitorSettings monitor;
  PublishSettings publish;
  Tuning tuning;
  int writer_thread_count = 0;

  std::string yaml;                           // all of the above, defaults included
  std::map<std::string, std::string> values;  // the same by dotted key
  // "FILE:LINE: KEY: VALUE", for errors that occur only when the device or directory is opened.
  std::string device_citation = "device";
  std::string directory_citation = "output.directory";

  ProcessingOptions get_processing_options() const { return {correction.options, registration, output.resample}; }
  // The shape of the calibration images or the registration mask; nullopt if there are none.
  std::optional<Shape> get_detector_shape() const;
};

// Throws SettingsError.
Settings read_settings(ConfigSection root, SettingsMode mode = SettingsMode::streaming,
                       const CalibrationDefaults& calibration_defaults = {});

}  // namespace driftd
