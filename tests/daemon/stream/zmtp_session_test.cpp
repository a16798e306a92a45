#include "daemon/stream/zmtp_session.hpp"

#include <cstring>

#include "tests/support/catch.hpp"

namespace driftd {
namespace {

using namespace std::string_literals;
using TextMessages = std::vector<std::vector<std::string>>;

const std::string peer_signature = "\xff\0\0\0\0\0\0\0\0\x7f"s;

std::string make_wire_frame(int flags, const std::string& body) {
  const int size_bytes = body.size() > 255 ? 8 : 1;
  std::string frame(1, static_cast<char>(size_bytes == 8 ? flags | 2 : flags));
  for (int index = size_bytes - 1; index >= 0; --index) frame += static_cast<char>(body.size() >> (8 * index));
  return frame + body;
}

std::string make_peer_greeting(std::string mechanism = "NULL") {
  mechanism.resize(52);
  return peer_signature + "\3\1" + mechanism;
}

std::string make_peer_handshake(const std::string& socket_type = "PUSH") {
  return make_peer_greeting() + make_wire_frame(4, "\5READY\10Identity\0\0\0\0\13Socket-Type\0\0\0"s +
                                                       static_cast<char>(socket_type.size()) + socket_type);
}

TextMessages parse_wire_bytes(ZmtpSession& session, std::string_view bytes, std::size_t chunk_bytes = SIZE_MAX) {
  std::deque<Message> messages;
  while (!bytes.empty()) {
    const std::span buffer = session.get_input_buffer();
    const std::size_t byte_count = std::min({bytes.size(), buffer.size(), chunk_bytes});
    std::memcpy(buffer.data(), bytes.data(), byte_count);
    session.parse_input(byte_count, messages);
    bytes.remove_prefix(byte_count);
  }
  TextMessages texts;
  for (const Message& message : messages) {
    texts.emplace_back();
    for (const MessagePart& part : message) texts.back().emplace_back(part.get_text());
  }
  return texts;
}

TEST_CASE("ZMTP 2 and 3 are parsed in chunks of any size", "[stream]") {
  const std::string handshake = GENERATE(make_peer_handshake(), peer_signature + "\1\10" + make_wire_frame(0, "name"));
  std::string large_part;
  while (large_part.size() < 100000) large_part += std::to_string(large_part.size());
  ZmtpSession session(SocketType::pull);
  const std::string bytes = handshake + make_wire_frame(1, "header") + make_wire_frame(1, "") +
                            make_wire_frame(0, large_part) + make_wire_frame(0, "");
  CHECK(parse_wire_bytes(session, bytes, GENERATE(1, 7, 20000, 1 << 20)) ==
        TextMessages{{"header", "", large_part}, {""}});
  CHECK(!session.has_partial_message());
}

TEST_CASE("a ZMTP 2 publisher gets the socket type, an identity and a subscription", "[stream]") {
  ZmtpSession session(SocketType::sub);
  parse_wire_bytes(session, peer_signature + "\1\1" + make_wire_frame(0, ""));
  CHECK(session.get_output().substr(11) == "\2\0\0\0\1\1"s);
}

TEST_CASE("a heartbeat is answered, and replies do not accumulate", "[stream]") {
  ZmtpSession session(SocketType::pull);
  parse_wire_bytes(session, make_peer_handshake());
  session.consume_output(session.get_output().size());
  const std::string ping = make_wire_frame(4, "\4PING\0\1context"s);
  CHECK(parse_wire_bytes(session, ping + ping).empty());
  CHECK(session.get_output() == make_wire_frame(4, "\4PONGcontext"));
}

TEST_CASE("parts beyond the limit are not kept", "[stream]") {
  ZmtpSession session(SocketType::pull);
  std::string bytes = make_peer_handshake();
  for (int index = 0; index < 5000; ++index) bytes += make_wire_frame(1, "a");
  const TextMessages messages = parse_wire_bytes(session, bytes + make_wire_frame(0, "a") + make_wire_frame(0, "b"));
  CHECK(messages == TextMessages{std::vector(max_message_part_count + 1, "a"s), {"b"}});
}

TEST_CASE("a ZMTP error is reported with its cause", "[stream]") {
  const auto [bytes, expected_error] = GENERATE(table<std::string, std::string>({
      {"GET / HTTP/1.1\r\n", "not a socket of ZeroMQ 3.2 or later"},
      {make_peer_greeting("CURVE"), "'CURVE'; expected NULL"},
      {make_peer_handshake("PUB"), "'PUB', which does not match input.socket: pull"},
      {peer_signature + "\1\xff" + make_wire_frame(0, ""), "does not match input.socket"},
      {make_peer_greeting() + make_wire_frame(0, "a"), "before its READY"},
      {make_peer_greeting() + make_wire_frame(4, ""), "truncated"},
      {make_peer_greeting() + make_wire_frame(4, "\5READY\1a\xff\xff\xff\xff"), "truncated"},
      {make_peer_handshake() + "\2" + std::string(8, '\xff'), "the limit is"},
  }));
  ZmtpSession session(SocketType::pull);
  CHECK_THROWS_WITH(parse_wire_bytes(session, bytes), ContainsSubstring(expected_error));
}

}  // namespace
}  // namespace driftd
