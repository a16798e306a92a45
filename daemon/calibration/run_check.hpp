// Validates a reduced run of darks or flats, from a file or from the stream, before it is used.
#pragma once

#include "daemon/calibration/calibration_set.hpp"

namespace driftd {

// Returns whether a flat has beam and a dark has none. `dark` and `flat` are accepted images to compare `run` with.
// Each may be null, and is ignored if its shape, exposure or energy rules the comparison out.
RunStatus check_run(const CalibrationImage& run, const CalibrationImage* dark, const CalibrationImage* flat);

// The mean of the finite pixels; 0 if there are none.
double compute_mean_level(const Image& image);

// A sentence for the log that names `run` and says why it is not used.
std::string describe_unused_run(const CalibrationImage& run);

}  // namespace driftd
