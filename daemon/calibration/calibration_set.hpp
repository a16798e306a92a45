// Calibration images and their provenance.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "daemon/events/events.hpp"
#include "pipeline/core/processing_options.hpp"

namespace driftd {

enum class CalibrationRole { dark, flat, flat_dark, mask };
constexpr auto get_enum_names(CalibrationRole /*unused*/) {
  return make_name_list("dark", "flat", "flat_dark", "mask");
}

enum class Reduction { mean, median };
constexpr auto get_enum_names(Reduction /*unused*/) { return make_name_list("mean", "median"); }

// Whether a frame's dark and flat suit it. The numeric values are stored in files: append new enumerators only.
enum class CalibrationStatus : std::uint8_t {
  suitable,
  wrong_shape,
  no_valid_flat,
  no_valid_dark,
  wrong_flat_energy,
  wrong_dark_exposure,
  unconfirmed_flat
};
constexpr auto get_enum_names(CalibrationStatus /*unused*/) {
  return make_name_list("suitable", "wrong_shape", "no_valid_flat", "no_valid_dark", "wrong_flat_energy",
                        "wrong_dark_exposure", "unconfirmed_flat");
}

// Whether a run may be applied to frames. The numeric values are stored in files: append new enumerators only.
enum class RunStatus : std::uint8_t { accepted, no_beam, has_beam, late, too_dim };
constexpr auto get_enum_names(RunStatus /*unused*/) {
  return make_name_list("accepted", "no_beam", "has_beam", "late", "too_dim");
}

// The fields that a CalibrationImage has.
inline constexpr std::array run_acquisition_fields{&AcquisitionMetadata::exposure_s, &AcquisitionMetadata::monitor,
                                                   &AcquisitionMetadata::energy_ev};

// A stack from a file, or a run of frames from the stream, reduced to one image.
struct CalibrationImage {
  CalibrationRole role = CalibrationRole::dark;
  SharedImage image;
  std::string source;  // human-readable: the URL or the frame numbers
  std::int64_t frame_count = 1;
  AcquisitionMetadata acquisition;  // exposure, monitor and energy: the mean over the frames
  std::vector<std::pair<std::int64_t, std::int64_t>> number_ranges;  // inclusive ranges of the run's frame numbers
  bool is_from_stream = false;
  RunStatus status = RunStatus::accepted;
};
using SharedCalibrationImage = std::shared_ptr<const CalibrationImage>;

struct IndexedFlat {
  double frame_number = 0;  // the position in the scan at which the flat was acquired
  SharedCalibrationImage flat;
};

// Each image may be null. `calibration` holds the same images in the pipeline's input type.
struct CalibrationSet {
  std::shared_ptr<const Calibration> calibration;
  SharedCalibrationImage dark;
  SharedCalibrationImage flat;
  SharedCalibrationImage later_flat;
  SharedCalibrationImage flat_dark;
  SharedCalibrationImage mask;
  std::shared_ptr<const std::vector<IndexedFlat>> indexed_flats;  // sorted; source of `flat` and `later_flat`
  std::vector<SharedCalibrationImage> rejected_runs;              // of the files; stored, and never applied

  SharedCalibrationImage& get_image(CalibrationRole role);
  // Rebuilds `calibration`; call after changing an image.
  void update_calibration();
};

// Supplies `calibration`, `gain` and `later_flat_weight` of a FrameInput.
struct FrameCalibration {
  std::shared_ptr<const CalibrationSet> set;  // never null
  float gain = 1;
  float later_flat_weight = 0;
  CalibrationStatus status = CalibrationStatus::suitable;
};

}  // namespace driftd
