#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "daemon/system/file.hpp"

namespace driftd {

// A sparse file in memory.
class FileImage {
 public:
  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  // Unwritten ranges read as zeros.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void resize(std::uint64_t size) { size_ = size; }
  std::uint64_t size() const { return size_; }

  // Writes the image at `start_offset` and resizes `file` to end with it. Holes leave the bytes of `file` unchanged.
  void save(const File& file, std::uint64_t start_offset = 0) const;

 private:
  struct Extent {
    std::uint64_t offset = 0;
    std::vector<std::byte> bytes;
  };

  std::vector<Extent> extents_;  // where they overlap, later extents take precedence
  std::uint64_t size_ = 0;
};

}  // namespace driftd
