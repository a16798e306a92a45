#pragma once

#include "kernels/include/records.h"
#include "pipeline/core/affine_transform.hpp"
#include "pipeline/core/processing_options.hpp"

namespace driftd {

// The regions and resolutions at which frames are registered. Level 0 is the search area, decimated to at most 1.5
// million pixels; each further level has half the width and height.
struct PyramidGeometry {
  PyramidGeometry(const ProcessingOptions& options, Shape detector_shape);

  Shape get_level_shape(int level) const;
  // Maps pixel coordinates of `level` to those of the frame.
  AffineTransform get_level_to_frame(int level) const;
  // Convert a transform between the pixel coordinates of the frame and those of `level`.
  AffineTransform to_level_coordinates(const AffineTransform& frame_transform, int level) const;
  AffineTransform to_frame_coordinates(const AffineTransform& level_transform, int level) const;

  // The centre of `region` in frame pixels, which is the pivot of every pose.
  Point get_region_centre() const;
  Point get_level_0_centre() const { return get_level_to_frame(0).inverse()(get_region_centre()); }
  // RMS displacement of a field of `shape`, per radian of rotation about its centre.
  double compute_gyration_radius(Shape shape) const;
  // RMS displacement of the whole frame divided by that of `search_area`, for a rotation about the region centre.
  double compute_lever_ratio() const;
  double compute_region_distance(const AffineTransform& first, const AffineTransform& second) const;
  // The fraction of the frame that stays in the field of view under `transform`.
  double compute_overlap(const AffineTransform& transform) const;
  // Transforms are in frame pixels, and poses in level-0 pixels.
  AffineTransform convert_to_transform(const records::Pose& pose) const;
  records::Pose convert_to_pose(const AffineTransform& transform) const;
  // Returns `transform` without the parameters that `model` lacks.
  AffineTransform restrict_to_model(MotionModel model, const AffineTransform& transform) const;

  Shape frame_shape;        // cropped and binned
  Region region;            // the part of the reference that is registered
  Region search_area;       // the part of each frame that is searched for `region`
  int decimation = 1;       // frame pixels per level-0 pixel
  double pixel_aspect = 1;  // width / height of a frame pixel
  records::Levels levels{};
  int sift_level = 0;
  int correlation_level = 0;
  // Where the sample dominates noise and fixed pattern, yet has enough detail for a meaningful correlation.
  int score_level = 0;
};

}  // namespace driftd
