// Loads darks, flats and masks from files. Errors name the file and list its contents.
#pragma once

#include "daemon/calibration/correction_settings.hpp"

namespace driftd {

// Reads and reduces the files in `settings`. Throws if the images differ in shape or are invalid for their role.
// Among several runs of darks or flats, those that fail check_run are logged and left out.
// If `correction` is given, the error cites its file and line.
CalibrationSet load_calibration(const CorrectionSettings& settings, const ConfigSection* correction = nullptr);

// The mean of a stack. Throws if all finite pixels are equal.
SharedImage load_reference(const DatasetUrl& url);

// 1 wherever any image of the stack is not zero.
SharedImage load_mask(const DatasetUrl& url);

}  // namespace driftd
