// The URL of an image stack: file, HDF5 dataset and frame slice.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace driftd {

// A Python slice over frames: `stop` is exclusive, and negative indices count from the end.
struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;

  bool operator==(const Slice&) const = default;
};

struct DatasetUrl {
  std::filesystem::path file;
  std::string dataset;  // inside an HDF5 file; may be empty
  Slice slice;

  std::string to_string() const;
  bool operator==(const DatasetUrl&) const = default;
};

// Accepts `file`, `file::/dataset` or a silx URL. Resolves a relative path against `base_directory`.
// Throws std::invalid_argument.
DatasetUrl parse_dataset_url(std::string_view text, const std::filesystem::path& base_directory);

}  // namespace driftd
