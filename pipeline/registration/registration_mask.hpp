#pragma once

#include <vector>

#include "pipeline/core/processing_options.hpp"

namespace driftd {

// Returns one value per cropped, binned pixel: 0 if it overlaps `options.registration.mask` or the flat shows almost no
// beam there, otherwise 1.
std::vector<unsigned char> make_registration_mask(const ProcessingOptions& options, const Calibration& calibration,
                                                  Shape detector_shape);

}  // namespace driftd
