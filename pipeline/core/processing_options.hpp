// How the frames of a series are processed.
#pragma once

#include <cmath>
#include <optional>

#include "pipeline/core/image.hpp"

namespace driftd {

// Images of the detector's full size; each may be null.
struct Calibration {
  SharedImage dark;
  SharedImage flat;
  SharedImage flat_dark;   // the dark at the flat's exposure; null: `dark`
  SharedImage mask;        // non-zero marks an invalid pixel
  SharedImage later_flat;  // interpolated with `flat` by FrameInput::later_flat_weight

  bool operator==(const Calibration&) const = default;
};

enum class BinningMode { mean, sum };
constexpr auto get_enum_names(BinningMode /*unused*/) { return make_name_list("mean", "sum"); }

struct CorrectionOptions {
  std::optional<Region> roi;
  Shape binning{1, 1};
  BinningMode bin_by = BinningMode::mean;  // a sum is the mean of the valid pixels times the block size
  std::optional<Region> empty_region;      // in detector pixels; each frame is divided by its mean over this region
  float zinger_threshold = 0;  // a pixel this many counts above its neighbours' median is replaced by it; 0: off
  bool minus_log = false;      // applied last, after resampling

  bool operator==(const CorrectionOptions&) const = default;
};

enum class MotionModel { translation, rigid, similarity, affine, automatic, none };
constexpr auto get_enum_names(MotionModel /*unused*/) {
  return make_name_list("translation", "rigid", "similarity", "affine", "auto", "none");
}

// The source of the initial guess for refinement. `automatic` occurs only in options; `none` and `previous` only in
// results.
enum class SearchMethod { none, sift, correlation, previous, automatic };
constexpr auto get_enum_names(SearchMethod /*unused*/) {
  return make_name_list("none", "sift", "correlation", "previous", "auto");
}

struct RegistrationOptions {
  MotionModel model = MotionModel::automatic;
  SearchMethod method = SearchMethod::automatic;
  int reference_frame_count = 1;  // the reference is the mean of this many aligned frames
  SharedImage reference;          // a cropped, binned, normalised image to use as the reference instead
  bool renew_reference = true;    // replace the reference when it is noisy or the sample has changed
  std::optional<Region> region;   // in detector pixels; only this region is registered
  SharedImage mask;               // of the detector's full size; non-zero pixels are excluded from the fit
  double max_drift = INFINITY;    // in output pixels, at the image centre

  bool operator==(const RegistrationOptions&) const = default;
};

enum class Interpolation { nearest, linear, cubic, none };
constexpr auto get_enum_names(Interpolation /*unused*/) { return make_name_list("nearest", "linear", "cubic", "none"); }

struct ResampleOptions {
  Interpolation interpolation = Interpolation::cubic;
  int margin = 0;    // pixels added on every side
  float fill = NAN;  // the value of invalid pixels
};

struct ProcessingOptions {
  CorrectionOptions correction;
  RegistrationOptions registration;
  ResampleOptions resample;

  // The shape after cropping and binning, which transforms refer to. Both need options that pass validate_options.
  Shape get_binned_shape(Shape detector) const;
  // The binned shape plus the margin.
  Shape get_output_shape(Shape detector) const;
};

}  // namespace driftd
