#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "daemon/system/file_descriptor.hpp"

namespace driftd {

// An open file or directory. System call failures throw std::system_error with the operation and the path.
class File {
 public:
  // `flags` are those of open(2).
  File(const std::filesystem::path& path, int flags);
  File(const File& directory, const std::string& name, int flags);
  // Creates an unlinked file in `directory`, which is deleted when it is closed.
  static File create_temporary(const std::filesystem::path& directory);

  std::uint64_t size() const;
  // Throws std::runtime_error on end of file before `bytes` is filled.
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  // Returns fewer than `max_bytes` at end of file.
  std::string read_text(std::uint64_t offset, std::size_t max_bytes) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  // This file must be empty. All-zero blocks are skipped, so a sparse `source` stays sparse.
  void copy_from(const File& source) const;
  void resize(std::uint64_t size) const;
  // Allocates the first `size` bytes on the disk.
  void allocate(std::uint64_t size) const;
  // After a failure the kernel may have discarded the unwritten data, and a second call may succeed all the same.
  void sync() const;
  // Unlike the destructor, reports errors: a network file system may write only now.
  void close() &&;
  // Takes an exclusive lock until the file is closed. False if it is held, or the file system has no locks.
  bool try_lock() const;
  // Whether the file has been removed or replaced.
  bool is_unlinked() const;

  // The remaining methods require a directory, and names are relative to it.
  bool contains(const std::string& name) const;
  // Returns false if `name` already exists.
  bool create_directory(const std::string& name) const;
  void rename(const std::string& old_name, const std::string& new_name) const;
  // Ignores errors.
  void try_remove(const std::string& name) const noexcept;
  // Follows renames since the directory was opened.
  std::filesystem::path get_current_path() const;

 private:
  File(std::filesystem::path path, FileDescriptor descriptor);
  std::int64_t check_result(std::int64_t result, const char* operation, const std::string& name = {}) const;

  std::filesystem::path path_;
  FileDescriptor descriptor_;
};

}  // namespace driftd
