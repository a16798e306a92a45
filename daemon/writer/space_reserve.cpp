#include "daemon/writer/space_reserve.hpp"

#include <algorithm>
#include <bit>
#include <system_error>

namespace driftd {

void SpaceReserve::grow(const std::filesystem::path& directory, std::uint64_t master_bytes) {
  // For a master and its view, and for the small masters of the series that are queued behind it.
  const std::uint64_t byte_count = std::bit_ceil(std::max<std::uint64_t>(3 * master_bytes, 1 << 20));
  const std::lock_guard lock(mutex_);
  if (is_released_ || (directory == directory_ && byte_count <= reserved_bytes_)) return;
  try {
    File file = File::create_temporary(directory);
    file.allocate(byte_count);
    file_ = std::move(file);
    directory_ = directory;
    reserved_bytes_ = byte_count;
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the earlier reserve is kept
  }
}

void SpaceReserve::release() {
  const std::lock_guard lock(mutex_);
  is_released_ = true;
  file_.reset();
}

}  // namespace driftd
