// Argument checks. Each throws std::invalid_argument with the name and the value of the offending member.
#pragma once

#include "pipeline/core/processing_options.hpp"
#include "pipeline/core/tuning.hpp"

namespace driftd {

void validate_tuning(const Tuning& tuning);
void validate_format(const FrameFormat& format);
void validate_raw_frame(const RawFrame& raw);
void validate_options(const ProcessingOptions& options, Shape detector);
void validate_calibration(const Calibration& calibration, Shape detector);

}  // namespace driftd
