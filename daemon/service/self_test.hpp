// Known-answer test of a device: runs synthetic frames with a known drift through the whole pipeline.
#pragma once

#include "pipeline/execution/pipeline.hpp"

namespace driftd {

struct SelfTestResult {
  double intensity_error = 0;  // maximum absolute difference from the normalisation computed on the host
  double drift_error = 0;      // RMS, in pixels
};

// Throws if the shifted frame is not aligned or either error exceeds its tolerance.
SelfTestResult run_self_test(Pipeline& pipeline);

}  // namespace driftd
