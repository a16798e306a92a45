#include "daemon/stream/sender.hpp"

#include <format>
#include <zmq.hpp>

#include "daemon/stream/tcp_socket.hpp"

namespace driftd {
namespace {

zmq::message_t make_zero_copy_message(const MessagePart& part) {
  using Owner = std::shared_ptr<const void>;
  if (!part.owner || part.bytes.empty()) return {part.bytes.data(), part.bytes.size()};
  const auto release = [](void* /*data*/, void* owner) { delete static_cast<Owner*>(owner); };
  // ZeroMQ only reads the bytes.
  return {const_cast<std::byte*>(part.bytes.data()), part.bytes.size(), release, new Owner(part.owner)};
}

// Throws std::runtime_error with `endpoint` in its message.
void bind_or_connect(zmq::socket_t& socket, const std::string& endpoint, bool should_bind) {
  try {
    // libzmq resolves host names only to connect.
    const std::string resolved = should_bind && endpoint.starts_with(tcp_scheme)
                                     ? format_tcp_endpoint(resolve_tcp_endpoint(endpoint, true))
                                     : endpoint;
    socket.set(zmq::sockopt::ipv6, resolved.contains('['));
    should_bind ? socket.bind(resolved) : socket.connect(resolved);
  } catch (const std::exception& error) {
    throw std::runtime_error(
        std::format("cannot {} {}: {}", should_bind ? "bind" : "connect to", endpoint, error.what()));
  }
}

}  // namespace

struct Sender::Socket {
  explicit Socket(zmq::socket_type type) : socket(context, type) {}
  zmq::context_t context;
  zmq::socket_t socket;
};

Sender::Sender(const SenderOptions& options)
    : socket_(std::make_unique<Socket>(options.should_publish ? zmq::socket_type::pub : zmq::socket_type::push)) {
  socket_->socket.set(zmq::sockopt::linger, 0);
  socket_->socket.set(zmq::sockopt::sndhwm, options.high_water_mark);
  bind_or_connect(socket_->socket, options.endpoint, options.should_bind);
  endpoint_ = socket_->socket.get(zmq::sockopt::last_endpoint);
}

Sender::~Sender() = default;

bool Sender::send(const Message& message, std::chrono::milliseconds timeout) {
  socket_->socket.set(zmq::sockopt::sndtimeo, static_cast<int>(timeout.count()));
  for (const MessagePart& part : message) {
    const auto flags = &part == &message.back() ? zmq::send_flags::none : zmq::send_flags::sndmore;
    if (!socket_->socket.send(make_zero_copy_message(part), flags)) return false;
  }
  return true;
}

void Sender::finish(std::chrono::milliseconds timeout) {
  socket_->socket.set(zmq::sockopt::linger, static_cast<int>(timeout.count()));
  socket_->socket.close();
  socket_->context.close();
}

}  // namespace driftd
