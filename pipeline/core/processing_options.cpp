#include "pipeline/core/processing_options.hpp"

namespace driftd {

Shape ProcessingOptions::get_binned_shape(Shape detector) const {
  const Shape cropped = correction.roi ? correction.roi->shape : detector;
  return {divide_round_up(cropped.row_count, correction.binning.row_count),
          divide_round_up(cropped.column_count, correction.binning.column_count)};
}

Shape ProcessingOptions::get_output_shape(Shape detector) const {
  const Shape binned = get_binned_shape(detector);
  return {binned.row_count + 2 * resample.margin, binned.column_count + 2 * resample.margin};
}

}  // namespace driftd
