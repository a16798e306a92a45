// Decides when reloaded settings take effect.
#pragma once

#include <string>

#include "daemon/processing/settings.hpp"

namespace driftd {

struct SettingsChange {
  bool is_immediate = true;  // only darks, flats or masks differ, so the change applies from the next frame
  std::string summary;
};

// `detector_shape` is that of the latest frame. Throws SettingsError, naming the keys, if the change needs a restart.
SettingsChange plan_settings_change(const Settings& active, const Settings& requested,
                                    std::optional<Shape> detector_shape = {});

}  // namespace driftd
