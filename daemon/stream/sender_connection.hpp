// One connection to a sender: non-blocking I/O between a stream socket and its ZmtpSession.
#pragma once

#include <poll.h>

#include <chrono>
#include <cstddef>
#include <deque>

#include "daemon/stream/zmtp_session.hpp"
#include "daemon/system/file_descriptor.hpp"

namespace driftd {

class SenderConnection {
 public:
  SenderConnection(FileDescriptor socket, SocketType type) : socket_(std::move(socket)), session_(type) {}

  const ZmtpSession& get_session() const { return session_; }
  pollfd make_poll_entry() const;

  // Receives once, appends the completed messages, and sends any reply. Returns false when the connection has ended.
  // The kernel reports that only after all received data, even for a reset or a timeout. Throws InvalidMessageError for
  // a protocol error.
  bool transfer_data(std::deque<Message>& messages);
  bool has_handshake_timed_out() const;

  // has_backlog() is true until the bytes that the kernel held at mark_backlog() have been received.
  void mark_backlog();
  bool has_backlog() const { return backlog_bytes_ > 0; }

 private:
  void send_output();

  FileDescriptor socket_;
  ZmtpSession session_;
  std::chrono::steady_clock::time_point last_transfer_time_ = std::chrono::steady_clock::now();
  std::size_t backlog_bytes_ = 0;
};

}  // namespace driftd
