#pragma once

#include <cmath>
#include <cstdint>

#include "pipeline/core/affine_transform.hpp"
#include "pipeline/core/processing_options.hpp"

namespace driftd {

// The numeric values are stored in files: append new enumerators only.
enum class RegistrationStatus : std::uint8_t { aligned, blank, too_few_features, ambiguous, beyond_limit, rotating };
constexpr auto get_enum_names(RegistrationStatus /*unused*/) {
  return make_name_list("aligned", "blank", "too_few_features", "ambiguous", "beyond_limit", "rotating");
}

// Lengths are in output pixels. Values that were not measured are NaN.
struct RegistrationResult {
  AffineTransform transform;  // that of the last aligned frame, unless `status` is aligned
  Point shift;                // of the image centre under `transform`
  RegistrationStatus status = RegistrationStatus::aligned;
  SearchMethod method = SearchMethod::none;
  MotionModel model = MotionModel::none;  // of `transform`
  int reference_index = -1;               // ReferenceImage::index of the reference used; -1: none
  int keypoint_count = 0;
  int match_count = 0;
  int inlier_count = 0;
  float residual = NAN;     // RMS displacement of the tiles from the fit
  float correlation = NAN;  // normalised, with the reference
  float uncertainty = NAN;  // expected RMS error of `transform`
  float rotation = NAN;     // degrees; like the next three, measured even if `model` does not apply it
  float scale = NAN;
  float stretch = NAN;  // x grows and y shrinks by this fraction
  float shear = NAN;
};

struct ReferenceImage {
  // `assumed`: it could not be registered against the previous reference, and has the last aligned frame's transform.
  enum class Link : std::uint8_t { measured, assumed };

  int index = 0;              // counts from 0 in each series
  Image image;                // cropped and binned
  AffineTransform transform;  // from the first reference of the series to this one
  Link link = Link::measured;
  bool is_blank = false;  // the registered region contains only noise
};

}  // namespace driftd
