#include "daemon/stream/socket_reader.hpp"

#include <algorithm>
#include <format>
#include <vector>

#include "daemon/stream/tcp_socket.hpp"

namespace driftd {
namespace {

constexpr std::string_view ipc_scheme = "ipc://";
constexpr std::size_t max_connection_count = 256;
constexpr std::chrono::milliseconds socket_poll_timeout{100};
constexpr std::chrono::milliseconds reconnect_delay{100};
constexpr std::chrono::seconds retry_delay_after_error{1};

}  // namespace

SocketReader::SocketReader(std::string endpoint, SocketType type, bool should_bind,
                           std::function<void(const std::string&)> on_protocol_error)
    : endpoint_(std::move(endpoint)),
      type_(type),
      should_bind_(should_bind),
      on_protocol_error_(std::move(on_protocol_error)) {
  if (!should_bind_) return;
  if (endpoint_.starts_with(ipc_scheme)) {
    ipc_listener_.emplace(endpoint_.substr(ipc_scheme.size()), SOCK_STREAM, 0777, "cannot bind " + endpoint_);
    return;
  }
  try {
    tcp_listener_ = listen_on_tcp_address(resolve_tcp_endpoint(endpoint_, true));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::format("cannot bind {}: {}", endpoint_, error.what()));
  }
}

std::optional<Message> SocketReader::receive_message() {
  while (messages_.empty()) {
    if (is_stopping_ && is_drained()) return std::nullopt;
    poll_connections();
  }
  Message message = std::move(messages_.front());
  messages_.pop_front();
  if (drain_ && !has_backlog()) drain_->byte_count += std::max<std::size_t>(count_message_bytes(message), 512);
  return message;
}

// Returns -1, which poll(2) ignores, without a listener.
int SocketReader::get_listener_descriptor() const {
  if (ipc_listener_) return ipc_listener_->get_descriptor();
  return tcp_listener_ ? tcp_listener_->get() : -1;
}

void SocketReader::poll_connections() {
  const auto start_time = std::chrono::steady_clock::now();
  const bool can_open = start_time >= retry_time_ && connections_.size() < (should_bind_ ? max_connection_count : 1);
  if (can_open && !should_bind_) open_connection();

  std::vector<pollfd> entries;
  entries.reserve(connections_.size() + 1);
  for (const SenderConnection& connection : connections_) entries.push_back(connection.make_poll_entry());
  entries.push_back({can_open ? get_listener_descriptor() : -1, POLLIN});
  if (poll(entries.data(), entries.size(), socket_poll_timeout.count()) < 0) return;
  if (drain_) drain_->wait_time += std::chrono::steady_clock::now() - start_time;

  auto entry = entries.begin();
  for (auto connection = connections_.begin(); connection != connections_.end(); ++entry) {
    const bool is_open = serve_connection(*connection, entry->revents != 0);
    connection = is_open ? std::next(connection) : connections_.erase(connection);
  }
  if (entries.back().revents != 0) open_connection();
  sender_count_ = std::ranges::count_if(connections_, &ZmtpSession::is_established, &SenderConnection::get_session);
}

void SocketReader::open_connection() {
  try {
    if (should_bind_) {
      connections_.emplace_back(
          FileDescriptor(accept4(get_listener_descriptor(), nullptr, nullptr, SOCK_CLOEXEC), "accept"), type_);
      return;
    }
    retry_time_ = std::chrono::steady_clock::now() + reconnect_delay;
    if (!endpoint_.starts_with(ipc_scheme)) {
      connections_.emplace_back(connect_to_tcp_address(resolve_tcp_endpoint(endpoint_, false)), type_);
    } else if (FileDescriptor socket = make_unix_socket(SOCK_STREAM | SOCK_NONBLOCK);
               connect_unix_socket(socket, endpoint_.substr(ipc_scheme.size()))) {
      connections_.emplace_back(std::move(socket), type_);
    }
  } catch (const std::runtime_error& error) {
    warning_log_.log_warning("{}: {}", endpoint_, error.what());
    retry_time_ = std::chrono::steady_clock::now() + retry_delay_after_error;
  }
}

// Returns false if `connection` must be closed.
bool SocketReader::serve_connection(SenderConnection& connection, bool is_ready) {
  if (!is_ready) return !connection.has_handshake_timed_out();
  try {
    if (connection.transfer_data(messages_)) return true;
    if (connection.get_session().has_partial_message())
      warning_log_.log_warning("{}: the connection ended in the middle of a message", endpoint_);
  } catch (const std::exception& error) {  // includes std::bad_alloc for the size that a part declares
    on_protocol_error_(error.what());
    if (!should_bind_) retry_time_ = std::chrono::steady_clock::now() + retry_delay_after_error;
  }
  return false;
}

bool SocketReader::has_backlog() const { return std::ranges::any_of(connections_, &SenderConnection::has_backlog); }

// Data in the kernel's receive buffers is always read. Data in flight is read within limits, so that a sender that
// keeps sending cannot delay the shutdown.
bool SocketReader::is_drained() {
  constexpr std::size_t max_bytes_per_sender = std::size_t{32} << 20;
  if (!drain_) {
    drain_ = DrainProgress{};
    std::ranges::for_each(connections_, &SenderConnection::mark_backlog);
  }
  if (has_backlog()) return false;
  return drain_->wait_time >= 2 * socket_poll_timeout ||
         drain_->byte_count >= std::max(sender_count_.load(), 1) * max_bytes_per_sender;
}

}  // namespace driftd
