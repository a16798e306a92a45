#include "daemon/system/unix_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstddef>

namespace driftd {
namespace {

// `call` is bind or connect.
bool call_with_unix_address(decltype(&connect) call, const FileDescriptor& socket, const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  if (path.copy(address.sun_path, sizeof address.sun_path) == sizeof address.sun_path) return false;
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), length) == 0;
}

}  // namespace

FileDescriptor make_unix_socket(int type) { return {socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "socket"}; }

bool connect_unix_socket(const FileDescriptor& socket, const std::filesystem::path& path) {
  return call_with_unix_address(connect, socket, path);
}

UnixListener::UnixListener(std::filesystem::path path, int type, mode_t mode, const std::string& error_context)
    : path_(std::move(path)), socket_(make_unix_socket(type)) {
  if (std::filesystem::is_socket(path_) && !connect_unix_socket(make_unix_socket(type), path_) &&
      errno == ECONNREFUSED) {
    std::filesystem::remove(path_);
  }
  fchmod(socket_.get(), mode);
  if (!call_with_unix_address(bind, socket_, path_) || listen(socket_.get(), SOMAXCONN) != 0) {
    throw std::system_error(errno, std::generic_category(), error_context);
  }
}

FileDescriptor UnixListener::accept() const {
  return {accept4(get_descriptor(), nullptr, nullptr, SOCK_CLOEXEC), "accept"};
}

}  // namespace driftd
