#pragma once

#include <filesystem>
#include <vector>

namespace driftd {

struct RecoveryResult {
  std::vector<std::filesystem::path> recovered_files;
  int failure_count = 0;
};

// Finishes each interrupted series in `output_directory` that no live writer has locked, and marks it as recovered.
// Logs each series. One that fails stays readable as it was. Throws if the directory cannot be listed.
RecoveryResult recover_interrupted_series(const std::filesystem::path& output_directory);

}  // namespace driftd
