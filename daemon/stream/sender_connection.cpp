#include "daemon/stream/sender_connection.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>

namespace driftd {

pollfd SenderConnection::make_poll_entry() const {
  return {socket_.get(), static_cast<short>(session_.get_output().empty() ? POLLIN : POLLIN | POLLOUT)};
}

bool SenderConnection::transfer_data(std::deque<Message>& messages) {
  last_transfer_time_ = std::chrono::steady_clock::now();
  const std::span buffer = session_.get_input_buffer();
  const ssize_t byte_count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (byte_count > 0) {
    backlog_bytes_ -= std::min<std::size_t>(backlog_bytes_, byte_count);
    session_.parse_input(byte_count, messages);
  } else if (byte_count == 0 || (errno != EAGAIN && errno != EINTR)) {
    // libzmq may close the connection to an incompatible socket before it has sent its own type.
    if (session_.has_greeting() && !session_.is_established())
      throw InvalidMessageError("the sender aborted the handshake; check that its socket type matches input.socket");
    return false;
  }
  send_output();
  return true;
}

// An error only discards the output, because received data may remain to be read.
void SenderConnection::send_output() {
  const std::string_view output = session_.get_output();
  if (output.empty()) return;
  const ssize_t byte_count = send(socket_.get(), output.data(), output.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (byte_count >= 0 || errno != EAGAIN) session_.consume_output(byte_count >= 0 ? byte_count : output.size());
}

bool SenderConnection::has_handshake_timed_out() const {
  constexpr std::chrono::seconds handshake_timeout{30};
  return !session_.is_established() && std::chrono::steady_clock::now() - last_transfer_time_ > handshake_timeout;
}

void SenderConnection::mark_backlog() {
  int byte_count = 0;
  if (ioctl(socket_.get(), FIONREAD, &byte_count) == 0) backlog_bytes_ = byte_count;
}

}  // namespace driftd
