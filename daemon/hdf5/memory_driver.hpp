// An HDF5 virtual file driver that writes to a FileImage. HDF5 therefore never sees a full disk, from which it cannot
// recover, and space reserved for pixels uses no memory, unlike with the built-in core driver.
#pragma once

#include <optional>

#include "daemon/hdf5/file_image.hpp"
#include "daemon/hdf5/library.hpp"

namespace driftd {

struct MemoryTarget {
  FileImage image;
  std::uint64_t raw_data_offset = 0;  // minimum file offset of dataset elements
  // A write from the address of `placeholder` stores no data; its file offset is recorded in `reserved_offset`.
  const std::byte placeholder{};
  std::optional<std::uint64_t> reserved_offset;
};

// Returns a file access property list that selects this driver. `target` must outlive the file.
Hdf5Id make_memory_access_properties(MemoryTarget& target);

}  // namespace driftd
