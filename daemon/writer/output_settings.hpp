// The `output:` section.
#pragma once

#include <filesystem>
#include <optional>

#include "daemon/codecs/chunk_codec.hpp"
#include "daemon/config/config_section.hpp"
#include "pipeline/core/processing_options.hpp"

namespace driftd {

struct ValueRange {
  double minimum = 0;
  double maximum = 1;

  bool operator==(const ValueRange&) const = default;
};

struct OutputSettings {
  std::filesystem::path directory;
  ResampleOptions resample;
  bool keep_raw = false;
  ChunkCompression compression = ChunkCompression::none;
  std::optional<ValueRange> range;  // mapped to the uint16 range; nullopt: frames are stored as float32
  int single_file_mib = 1024;       // maximum size of an image stack that is consolidated into the master

  std::uint64_t get_single_file_bytes() const { return static_cast<std::uint64_t>(single_file_mib) << 20; }
};

OutputSettings read_output_settings(ConfigSection& output);

}  // namespace driftd
