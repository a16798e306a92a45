// Receives the messages of one endpoint. All I/O happens inside receive_message(), so between calls the kernel's
// buffers fill and apply backpressure.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "daemon/stream/sender_connection.hpp"
#include "daemon/system/log.hpp"
#include "daemon/system/unix_socket.hpp"

namespace driftd {

class SocketReader {
 public:
  // Calls `on_protocol_error` when it disconnects a sender. Throws an error that names the endpoint.
  SocketReader(std::string endpoint, SocketType type, bool should_bind,
               std::function<void(const std::string&)> on_protocol_error);

  // Blocks until a message arrives. After stop(), returns the messages already received by this host, then nullopt.
  std::optional<Message> receive_message();

  // These two may be called from any thread.
  void stop() { is_stopping_ = true; }
  int get_sender_count() const { return sender_count_; }

 private:
  struct DrainProgress {
    std::size_t byte_count = 0;
    std::chrono::steady_clock::duration wait_time{};
  };

  int get_listener_descriptor() const;
  void poll_connections();
  void open_connection();
  bool serve_connection(SenderConnection& connection, bool is_ready);
  bool has_backlog() const;
  bool is_drained();

  std::string endpoint_;
  SocketType type_;
  bool should_bind_;
  std::function<void(const std::string&)> on_protocol_error_;
  std::optional<FileDescriptor> tcp_listener_;
  std::optional<UnixListener> ipc_listener_;
  std::list<SenderConnection> connections_;
  std::chrono::steady_clock::time_point retry_time_;  // no connection is opened before it
  std::deque<Message> messages_;
  std::optional<DrainProgress> drain_;  // set once stop() has been noticed
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> sender_count_ = 0;
  ThrottledLog warning_log_;
};

}  // namespace driftd
