#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace driftd {

// Owns a file descriptor. Construct it directly from a system call's result: a negative one throws
// std::system_error with errno and `error_context`.
class FileDescriptor {
 public:
  FileDescriptor(int descriptor, const char* error_context) : descriptor_(descriptor) {
    if (descriptor < 0) throw std::system_error(errno, std::generic_category(), error_context);
  }
  FileDescriptor(FileDescriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }
  // The caller becomes the owner.
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

}  // namespace driftd
