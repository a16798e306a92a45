# The kernels are concatenated into one OpenCL program, in this order. A file may use include/ and the earlier files of
# its own directory.
set(kernel_files
  include/records.h
  include/vector.cl
  include/work_group.cl
  include/image.cl
  include/random.cl
  include/interpolation.cl
  include/linear_algebra.cl
  preprocessing/normalise.cl
  pyramid/outlier_filter.cl
  pyramid/intensity_range.cl
  pyramid/base_level.cl
  pyramid/band_pass.cl
  pyramid/energy.cl
  sift/scale_space.cl
  sift/extrema.cl
  sift/keypoint_selection.cl
  sift/descriptor.cl
  sift/match.cl
  sift/ransac.cl
  correlation/cross_correlation.cl
  correlation/peaks.cl
  correlation/layer_spectra.cl
  correlation/layer_fit.cl
  refinement/tile_comparison.cl
  refinement/nested_models.cl
  refinement/normal_equations.cl
  refinement/fixed_pattern.cl
  refinement/robust_solver.cl
  refinement/level_statistics.cl
  refinement/level_pooling.cl
  refinement/refine_fit.cl
  resampling/resample.cl
  resampling/mean.cl
  transfer/copy.cl)
list(TRANSFORM kernel_files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
return(PROPAGATE kernel_files)
