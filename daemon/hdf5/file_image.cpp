#include "daemon/hdf5/file_image.hpp"

#include <algorithm>
#include <cstring>

namespace driftd {

void FileImage::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  const bool is_contiguous = !extents_.empty() && extents_.back().offset + extents_.back().bytes.size() == offset;
  if (!is_contiguous) extents_.push_back({.offset = offset});
  extents_.back().bytes.append_range(bytes);
}

void FileImage::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  std::ranges::fill(bytes, std::byte{0});
  for (const Extent& extent : extents_) {
    const std::uint64_t begin = std::max(offset, extent.offset);
    const std::uint64_t end = std::min(offset + bytes.size(), extent.offset + extent.bytes.size());
    if (begin < end) std::memcpy(&bytes[begin - offset], &extent.bytes[begin - extent.offset], end - begin);
  }
}

void FileImage::save(const File& file, std::uint64_t start_offset) const {
  for (const Extent& extent : extents_) file.write(start_offset + extent.offset, extent.bytes);
  file.resize(start_offset + size_);
}

}  // namespace driftd
