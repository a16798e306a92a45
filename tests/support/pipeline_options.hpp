#pragma once

#include <cstdlib>
#include <filesystem>

#include "pipeline/execution/pipeline.hpp"

namespace driftd {

// Selects the device named by DRIFTD_DEVICE, and a shared kernel cache next to the test executable.
inline PipelineOptions make_test_options(Tuning tuning = {}) {
  const char* selector = std::getenv("DRIFTD_DEVICE");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  return {.device = select_device(selector != nullptr ? selector : "auto"),
          .tuning = tuning,
          .kernel_cache = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "kernel-cache"};
}

// Converts `transform` from detector pixels to binned pixels.
inline AffineTransform to_binned_transform(const AffineTransform& transform, Shape binning) {
  const AffineTransform binned_to_detector{{1.0 * binning.column_count, 0, (binning.column_count - 1) / 2.0, 0,
                                            1.0 * binning.row_count, (binning.row_count - 1) / 2.0}};
  return binned_to_detector.inverse() * transform * binned_to_detector;
}

}  // namespace driftd
