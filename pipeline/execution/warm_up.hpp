#pragma once

#include "pipeline/execution/pipeline.hpp"

namespace driftd {

// Sends a few small frames through every kernel, because drivers finish compiling a kernel at its first launch.
void warm_up_kernels(Pipeline& pipeline);

}  // namespace driftd
