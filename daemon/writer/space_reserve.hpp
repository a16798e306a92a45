#pragma once

#include <mutex>
#include <optional>

#include "daemon/system/file.hpp"

namespace driftd {

// Disk space held in an unlinked file, so that a master that lists the lost frames still fits on a full disk.
// Thread-safe.
class SpaceReserve {
 public:
  // Best effort: a disk without the space fails the next write anyway. Does nothing after release().
  void grow(const std::filesystem::path& directory, std::uint64_t master_bytes);
  void release();

 private:
  std::mutex mutex_;
  std::optional<File> file_;
  std::filesystem::path directory_;
  std::uint64_t reserved_bytes_ = 0;
  bool is_released_ = false;
};

}  // namespace driftd
