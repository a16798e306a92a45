// The `correction:` section.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "daemon/calibration/calibration_set.hpp"
#include "daemon/config/config_section.hpp"
#include "daemon/readers/dataset_url.hpp"

namespace driftd {

// How to combine runs of flats acquired at several positions in a scan.
enum class FlatMode { pooled, interpolated, latest };
constexpr auto get_enum_names(FlatMode /*unused*/) { return make_name_list("pooled", "interpolated", "latest"); }

struct CorrectionSettings {
  std::vector<DatasetUrl> dark;
  std::vector<DatasetUrl> flat;
  std::vector<DatasetUrl> flat_dark;
  std::vector<DatasetUrl> mask;
  Reduction reduce_darks = Reduction::mean;
  Reduction reduce_flats = Reduction::median;
  FlatMode flats = FlatMode::pooled;
  std::vector<int> flat_frames;     // the frame number of each run of flats; empty: use the numbers in the file
  bool scale_automatically = true;  // by exposure, where the frame's differs from the flat's
  bool scale_by_exposure = false;
  bool scale_by_monitor = false;
  bool ignores_exposure = false;         // `scale_by: none`: exposure does not select darks either
  AcquisitionMetadata flat_acquisition;  // overrides the exposure and monitor in the flat's file
  CorrectionOptions options;
  std::size_t max_store_bytes = std::size_t{2} << 30;  // of darks and flats from the stream

  Reduction get_reduction(CalibrationRole role) const {
    return role == CalibrationRole::flat ? reduce_flats : reduce_darks;
  }
  const std::vector<DatasetUrl>& get_urls(CalibrationRole role) const;
};

// Used for the keys that are absent from `correction:`, such as the images embedded in a saved scan.
struct CalibrationDefaults {
  std::map<CalibrationRole, DatasetUrl> urls;
  std::string scale_by = "auto";
};

CorrectionSettings read_correction_settings(ConfigSection& correction, const CalibrationDefaults& defaults = {});

}  // namespace driftd
