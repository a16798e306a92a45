// The sending side, for simulations, replays and tests.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "daemon/stream/message.hpp"

namespace driftd {

struct SenderOptions {
  std::string endpoint = "tcp://127.0.0.1:*";
  bool should_bind = true;
  bool should_publish = false;  // PUB instead of PUSH; drops messages for a slow subscriber
  int high_water_mark = 16;
};

class Sender {
 public:
  // Throws an error that names the endpoint.
  explicit Sender(const SenderOptions& options = {});
  // Discards queued messages.
  ~Sender();
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  // The endpoint, with a `*` port resolved.
  const std::string& get_endpoint() const { return endpoint_; }

  // Zero-copy. Returns false, with nothing sent, if no receiver has queue space within `timeout`.
  bool send(const Message& message, std::chrono::milliseconds timeout = std::chrono::minutes(1));

  // Closes the socket once the queued messages have been sent or `timeout` has expired.
  void finish(std::chrono::milliseconds timeout = std::chrono::minutes(1));

 private:
  struct Socket;
  std::unique_ptr<Socket> socket_;
  std::string endpoint_;
};

}  // namespace driftd
