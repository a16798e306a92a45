// Preloaded to inject errors into the files under $FAULT_DIRECTORY. The target of the symbolic link "fault" there is
// "CALL PATTERN": write, fsync or close fails for files whose path contains PATTERN.
// If a directory "synced" exists there, each fsync saves the file in it under its inode number: what a power cut
// leaves.
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

// Not a global, because other libraries call close() before it would be initialised.
std::filesystem::path get_fault_directory() { return std::getenv("FAULT_DIRECTORY"); }

std::string get_descriptor_link(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool has_fault(const std::string& call, int descriptor) {
  std::error_code ignored;
  const std::string fault = std::filesystem::read_symlink(get_fault_directory() / "fault", ignored);
  if (!fault.starts_with(call + " ")) return false;
  const std::string path = std::filesystem::read_symlink(get_descriptor_link(descriptor), ignored);
  return path.starts_with(get_fault_directory().string()) && path.contains(fault.substr(call.size() + 1));
}

int fail_with(int error_number) {
  errno = error_number;
  return -1;
}

template <class Function>
Function* find_original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  if (has_fault("write", descriptor)) return fail_with(ENOSPC);
  return find_original<decltype(pwrite)>("pwrite")(descriptor, data, size, offset);
}

int fsync(int descriptor) {
  if (has_fault("fsync", descriptor)) return fail_with(EIO);
  struct stat status{};
  std::error_code ignored;
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && exists(get_fault_directory() / "synced")) {
    const std::filesystem::path copy = get_fault_directory() / "synced" / std::to_string(status.st_ino);
    std::filesystem::copy_file(get_descriptor_link(descriptor), copy.string() + ".draft",
                               std::filesystem::copy_options::overwrite_existing, ignored);
    std::filesystem::rename(copy.string() + ".draft", copy, ignored);
  }
  return find_original<decltype(fsync)>("fsync")(descriptor);
}

// As on a file system with write-back caching, the data of a file that fails to close are lost.
int close(int descriptor) {
  const bool is_faulty = has_fault("close", descriptor) && ftruncate(descriptor, 0) == 0;
  const int result = find_original<decltype(close)>("close")(descriptor);
  return is_faulty ? fail_with(EDQUOT) : result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
