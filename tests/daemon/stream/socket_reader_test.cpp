#include "daemon/stream/socket_reader.hpp"

#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <thread>

#include "daemon/stream/sender.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/free_port.hpp"
#include "tests/support/wait_until.hpp"

namespace driftd {
namespace {

struct ConnectionDescriptors {
  int sender = -1;
  int receiver = -1;
};

// Finds both ends of the connection to `endpoint` among this process's descriptors, so that a test can shorten their
// timers.
ConnectionDescriptors find_connection_descriptors(const std::string& endpoint, bool is_receiver_bound) {
  const int port = std::stoi(endpoint.substr(endpoint.rfind(':') + 1));
  const auto get_port = [](int descriptor, const auto& get_address) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    const bool has_address = get_address(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0;
    return has_address && address.sin_family == AF_INET ? ntohs(address.sin_port) : 0;
  };
  ConnectionDescriptors descriptors;
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    const int peer_port = get_port(descriptor, getpeername);
    const bool is_accepted = peer_port != 0 && get_port(descriptor, getsockname) == port;
    if (is_accepted || peer_port == port)
      (is_accepted == is_receiver_bound ? descriptors.receiver : descriptors.sender) = descriptor;
  }
  REQUIRE((descriptors.sender >= 0 && descriptors.receiver >= 0));
  return descriptors;
}

void set_tcp_option(int descriptor, int name, int value) {
  REQUIRE(setsockopt(descriptor, IPPROTO_TCP, name, &value, sizeof value) == 0);
}

void ignore_protocol_error(const std::string& /*reason*/) {}

// Both run at once, because a sender blocks until the reader has completed the handshake.
void transfer_one_message(Sender& sender, SocketReader& reader) {
  const std::jthread sender_thread([&] {
    if (!sender.send({make_text_part("first")})) reader.stop();
  });
  REQUIRE(reader.receive_message().value().front().get_text() == "first");
}

TEST_CASE("messages in the kernel's buffer survive a connection reset under backpressure", "[stream]") {
  // After 1 s, the closed socket expires and a keepalive probe gets the reset. With -1, the reset is immediate.
  const int fin_wait_timeout_s = GENERATE(1, -1);
  const bool should_bind = GENERATE(false, true);
  CAPTURE(fin_wait_timeout_s, should_bind);
  const std::string endpoint = find_free_endpoint();
  SocketReader reader(endpoint, SocketType::pull, should_bind, ignore_protocol_error);
  Sender sender({.endpoint = endpoint, .should_bind = !should_bind, .high_water_mark = 100});
  transfer_one_message(sender, reader);
  const ConnectionDescriptors descriptors = find_connection_descriptors(endpoint, should_bind);
  set_tcp_option(descriptors.sender, TCP_LINGER2, fin_wait_timeout_s);
  set_tcp_option(descriptors.receiver, TCP_KEEPIDLE, 1);

  constexpr int message_count = 40;
  for (int index = 0; index < message_count; ++index)
    sender.send({make_text_part(std::to_string(index)), make_text_part(std::string(500, 'x'))});
  sender.finish();
  pollfd entry{descriptors.receiver};
  REQUIRE(wait_until([&] { return poll(&entry, 1, 0) > 0; }));  // POLLHUP

  reader.stop();
  int received_count = 0;
  while (const auto message = reader.receive_message())
    CHECK(message->front().get_text() == std::to_string(received_count++));
  CHECK(received_count == message_count);
}

TEST_CASE("a sender that is powered off is noticed, and its successor is connected", "[stream]") {
  auto sender = std::make_unique<Sender>();
  const std::string endpoint = sender->get_endpoint();
  SocketReader reader(endpoint, SocketType::pull, false, ignore_protocol_error);
  transfer_one_message(*sender, reader);
  const ConnectionDescriptors descriptors = find_connection_descriptors(endpoint, false);
  for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT}) set_tcp_option(descriptors.receiver, option, 1);

  // The duplicate descriptor prevents a FIN, and the filter prevents replies to keepalive probes.
  const FileDescriptor silent_socket(dup(descriptors.sender), "dup");
  sock_filter drop_packet BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog filter{1, &drop_packet};
  REQUIRE(setsockopt(silent_socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0);
  sender.reset();
  sender = std::make_unique<Sender>(SenderOptions{.endpoint = endpoint});
  transfer_one_message(*sender, reader);
}

TEST_CASE("either side binds to a host name or a network interface", "[stream]") {
  const std::string host = GENERATE("localhost", "lo");
  const bool should_bind = GENERATE(false, true);
  const std::string port = std::to_string(find_free_port());
  const std::string bound_endpoint = "tcp://" + host + ':' + port;
  const std::string connected_endpoint = "tcp://localhost:" + port;
  SocketReader reader(should_bind ? bound_endpoint : connected_endpoint, SocketType::pull, should_bind,
                      ignore_protocol_error);
  Sender sender({.endpoint = should_bind ? connected_endpoint : bound_endpoint, .should_bind = !should_bind});
  transfer_one_message(sender, reader);
}

}  // namespace
}  // namespace driftd
