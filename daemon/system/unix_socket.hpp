// Unix sockets by path. A path that begins with @ is abstract, and has no file.
#pragma once

#include <filesystem>
#include <string>

#include "daemon/system/file_descriptor.hpp"

namespace driftd {

// `type` is a socket(2) type, such as SOCK_STREAM.
FileDescriptor make_unix_socket(int type);
// Returns false and sets errno on failure.
bool connect_unix_socket(const FileDescriptor& socket, const std::filesystem::path& path);

class UnixListener {
 public:
  // Replaces a stale socket file at `path`. Throws std::system_error, with `error_context`, if another process is
  // listening on it. The file's permissions are `mode & ~umask`.
  UnixListener(std::filesystem::path path, int type, mode_t mode, const std::string& error_context);
  ~UnixListener() { unlink(path_.c_str()); }
  UnixListener(const UnixListener&) = delete;
  UnixListener& operator=(const UnixListener&) = delete;

  // Readable when a connection is pending.
  int get_descriptor() const { return socket_.get(); }
  FileDescriptor accept() const;

 private:
  std::filesystem::path path_;
  FileDescriptor socket_;
};

}  // namespace driftd
