#include "daemon/system/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <format>
#include <system_error>
#include <utility>
#include <vector>

namespace driftd {
namespace {

FileDescriptor open_descriptor(int directory, const char* name, int flags, const std::filesystem::path& reported_path) {
  const std::string error_context = "cannot open " + reported_path.string();
  return {::openat(directory, name, flags | O_CLOEXEC, 0666), error_context.c_str()};
}

}  // namespace

File::File(std::filesystem::path path, FileDescriptor descriptor)
    : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

File::File(const std::filesystem::path& path, int flags)
    : File(path, open_descriptor(AT_FDCWD, path.c_str(), flags, path)) {}

File::File(const File& directory, const std::string& name, int flags)
    : path_(directory.path_ / name),
      descriptor_(open_descriptor(directory.descriptor_.get(), name.c_str(), flags, path_)) {}

File File::create_temporary(const std::filesystem::path& directory) {
  const std::string error_context = "cannot create a file in " + directory.string();
  std::string name = directory / "driftd-XXXXXX";
  FileDescriptor descriptor(::mkostemp(name.data(), O_CLOEXEC), error_context.c_str());
  ::unlink(name.c_str());
  return {directory, std::move(descriptor)};
}

std::int64_t File::check_result(std::int64_t result, const char* operation, const std::string& name) const {
  if (result >= 0) return result;
  const int error_number = errno;
  const std::filesystem::path path = name.empty() ? path_ : path_ / name;
  throw std::system_error(error_number, std::generic_category(), std::format("cannot {} {}", operation, path.string()));
}

std::uint64_t File::size() const {
  struct stat status{};
  check_result(::fstat(descriptor_.get(), &status), "stat");
  return status.st_size;
}

void File::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto transferred_bytes =
        check_result(::pread(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), "read");
    if (transferred_bytes == 0)
      throw std::runtime_error(std::format("{} is truncated: end of file at byte {}", path_.string(), offset));
    offset += transferred_bytes;
    bytes = bytes.subspan(transferred_bytes);
  }
}

std::string File::read_text(std::uint64_t offset, std::size_t max_bytes) const {
  const std::uint64_t file_size = size();
  std::string text(std::min<std::uint64_t>(max_bytes, file_size - std::min(offset, file_size)), '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void File::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto transferred_bytes =
        check_result(::pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), "write");
    offset += transferred_bytes;
    bytes = bytes.subspan(transferred_bytes);
  }
}

void File::copy_from(const File& source) const {
  constexpr std::uint64_t buffer_bytes = 256 << 10;
  const std::uint64_t source_size = source.size();
  std::vector<std::byte> buffer;
  for (std::uint64_t offset = 0; offset < source_size; offset += buffer.size()) {
    buffer.resize(std::min(source_size - offset, buffer_bytes));
    source.read(offset, buffer);
    if (std::ranges::any_of(buffer, [](std::byte value) { return value != std::byte{0}; })) write(offset, buffer);
  }
  resize(source_size);
}

void File::resize(std::uint64_t size) const {
  check_result(::ftruncate(descriptor_.get(), static_cast<off_t>(size)), "resize");
}

void File::sync() const {
  // Some network file systems return EINVAL for fsync on a directory.
  if (::fsync(descriptor_.get()) != 0 && errno != EINVAL) check_result(-1, "sync");
}

void File::allocate(std::uint64_t size) const {
  errno = ::posix_fallocate(descriptor_.get(), 0, static_cast<off_t>(size));
  check_result(-errno, "allocate");
}

void File::close() && { check_result(::close(descriptor_.release()), "close"); }

bool File::try_lock() const { return ::flock(descriptor_.get(), LOCK_EX | LOCK_NB) == 0; }

bool File::is_unlinked() const {
  struct stat status{};
  return ::fstat(descriptor_.get(), &status) == 0 && status.st_nlink == 0;
}

bool File::contains(const std::string& name) const {
  struct stat status{};
  if (::fstatat(descriptor_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) return true;
  if (errno != ENOENT && errno != ESTALE) check_result(-1, "stat", name);
  return false;
}

bool File::create_directory(const std::string& name) const {
  if (::mkdirat(descriptor_.get(), name.c_str(), 0777) == 0) return true;
  if (errno != EEXIST) check_result(-1, "create", name);
  return false;
}

void File::rename(const std::string& old_name, const std::string& new_name) const {
  check_result(::renameat(descriptor_.get(), old_name.c_str(), descriptor_.get(), new_name.c_str()), "rename a file to",
               new_name);
}

void File::try_remove(const std::string& name) const noexcept { ::unlinkat(descriptor_.get(), name.c_str(), 0); }

std::filesystem::path File::get_current_path() const {
  std::error_code error;
  const auto path = std::filesystem::read_symlink(std::format("/proc/self/fd/{}", descriptor_.get()), error);
  return error ? path_ : path;
}

}  // namespace driftd
