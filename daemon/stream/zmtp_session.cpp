#include "daemon/stream/zmtp_session.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view zmtp_signature = "\xff\0\0\0\0\0\0\0\1\x7f"sv;
constexpr std::size_t zmtp_greeting_bytes = 64;
constexpr std::uint8_t zmtp_more_flag = 1;
constexpr std::uint8_t zmtp_long_flag = 2;
constexpr std::uint8_t zmtp_command_flag = 4;
// Indexed by the socket type code of ZMTP 2.
constexpr auto zmtp_socket_types =
    make_name_list("PAIR", "PUB", "SUB", "REQ", "REP", "DEALER", "ROUTER", "PULL", "PUSH", "XPUB");

std::uint64_t parse_zmtp_size(std::string_view bytes) {
  std::uint64_t size = 0;
  for (const unsigned char byte : bytes) size = size << 8 | byte;
  return size;
}

// Removes a string from the front of `input`, where its length precedes it in `length_bytes` bytes.
std::string_view take_zmtp_string(std::string_view& input, std::size_t length_bytes) {
  const std::size_t end = length_bytes + parse_zmtp_size(input.substr(0, length_bytes));
  if (end > input.size()) throw InvalidMessageError("a ZeroMQ command is truncated");
  return std::exchange(input, input.substr(end)).substr(length_bytes, end - length_bytes);
}

std::string_view find_zmtp_socket_type(std::string_view properties) {
  while (!properties.empty()) {
    const std::string_view name = take_zmtp_string(properties, 1);
    const std::string_view value = take_zmtp_string(properties, 4);
    if (to_lower_case(name) == "socket-type") return value;
  }
  return "";
}

}  // namespace

ZmtpSession::ZmtpSession(SocketType type, std::uint64_t part_size_limit)
    : type_(type), part_size_limit_(part_size_limit), output_(std::string(zmtp_signature) + '\3') {
  expect_field(Field::signature, zmtp_signature.size());
}

std::span<std::byte> ZmtpSession::get_input_buffer() {
  return unfilled_.size() >= input_buffer_.size() ? unfilled_ : input_buffer_;
}

void ZmtpSession::parse_input(std::size_t byte_count, std::deque<Message>& messages) {
  std::span<const std::byte> input = get_input_buffer().first(byte_count);
  while (!input.empty()) {
    const std::size_t field_bytes = std::min(input.size(), unfilled_.size());
    if (input.data() != unfilled_.data()) std::ranges::copy(input.first(field_bytes), unfilled_.begin());
    input = input.subspan(field_bytes);
    unfilled_ = unfilled_.subspan(field_bytes);
    while (unfilled_.empty()) parse_field(messages);
  }
}

void ZmtpSession::expect_field(Field field, std::size_t byte_count) {
  std::shared_ptr<std::byte[]> buffer;
  if (field == Field::body) buffer = std::make_unique_for_overwrite<std::byte[]>(byte_count);
  next_field_ = field;
  unfilled_ = {buffer ? buffer.get() : field_buffer_.data(), byte_count};
  field_ = {unfilled_, std::move(buffer)};
}

void ZmtpSession::parse_field(std::deque<Message>& messages) {
  const std::string_view bytes = field_.get_text();
  switch (next_field_) {
    case Field::signature:
      if (bytes.front() != zmtp_signature.front() || (bytes.back() & 1) == 0)
        throw InvalidMessageError("the peer is not a socket of ZeroMQ 3.2 or later: it sent " + quote_for_log(bytes));
      return expect_field(Field::version, 1);
    case Field::version:
      return parse_version(bytes.front());
    case Field::greeting:
      parse_greeting(bytes);
      return expect_field(Field::flags, 1);
    case Field::flags:
      frame_flags_ = bytes.front();
      return expect_field(Field::size, (frame_flags_ & zmtp_long_flag) != 0 ? 8 : 1);
    case Field::size:
      return parse_size(bytes);
    case Field::body:
      parse_body(messages);
      return expect_field(Field::flags, 1);
  }
}

// The rest of each side's greeting has the format of the lower version.
void ZmtpSession::parse_version(int major_version) {
  const std::string_view own_type = type_ == SocketType::sub ? "SUB" : "PULL";
  is_version_2_ = major_version < 3;
  if (is_version_2_) {
    output_ += static_cast<char>(std::ranges::find(zmtp_socket_types, own_type) - zmtp_socket_types.begin());
    write_frame(0, "");  // the identity
    return expect_field(Field::greeting, 1);
  }
  const std::size_t remaining_bytes = zmtp_greeting_bytes - zmtp_signature.size() - 1;
  std::string greeting("\0NULL"sv);  // the minor version and the mechanism
  greeting.resize(remaining_bytes);
  output_ += greeting;
  write_frame(zmtp_command_flag, std::string("\5READY\13Socket-Type\0\0\0"sv) + static_cast<char>(own_type.size()) +
                                     std::string(own_type));
  expect_field(Field::greeting, remaining_bytes);
}

void ZmtpSession::parse_greeting(std::string_view greeting) {
  if (is_version_2_) {
    const auto type_code = static_cast<unsigned char>(greeting.front());
    if (type_code < zmtp_socket_types.size()) version_2_peer_type_ = zmtp_socket_types[type_code];
  } else if (const auto mechanism = greeting.substr(1, greeting.find('\0', 1) - 1); mechanism != "NULL") {
    throw InvalidMessageError(
        std::format("the sender's security mechanism is {}; expected NULL", quote_for_log(mechanism)));
  }
}

void ZmtpSession::parse_size(std::string_view size_bytes) {
  const std::uint64_t size = parse_zmtp_size(size_bytes);
  if (size > part_size_limit_)
    throw InvalidMessageError(std::format("a part has {} bytes; the limit is {}", size, part_size_limit_));
  expect_field(Field::body, size);
}

void ZmtpSession::parse_body(std::deque<Message>& messages) {
  if (is_version_2_ && !is_established_) return complete_handshake(version_2_peer_type_);  // the body is an identity
  if ((frame_flags_ & zmtp_command_flag) != 0) return parse_command(field_.get_text());
  if (!is_established_) throw InvalidMessageError("the sender sent a message before its READY command");
  // One part over the limit is enough for decode_message() to reject the message.
  if (parts_.size() <= max_message_part_count) parts_.push_back(std::move(field_));
  if ((frame_flags_ & zmtp_more_flag) == 0) messages.push_back(std::exchange(parts_, {}));
}

void ZmtpSession::parse_command(std::string_view command) {
  constexpr std::size_t ping_ttl_bytes = 2;
  constexpr std::size_t max_ping_context_bytes = 16;
  const std::string_view name = take_zmtp_string(command, 1);
  if (name == "READY" && !is_established_) complete_handshake(find_zmtp_socket_type(command));
  // At most one reply is queued, so that `output_` is bounded if the peer does not read.
  if (name == "PING" && command.size() >= ping_ttl_bytes && output_.empty())
    write_frame(zmtp_command_flag, "\4PONG" + std::string(command.substr(ping_ttl_bytes, max_ping_context_bytes)));
}

void ZmtpSession::complete_handshake(std::string_view peer_type) {
  if (type_ == SocketType::sub ? peer_type != "PUB" && peer_type != "XPUB" : peer_type != "PUSH") {
    throw InvalidMessageError(std::format("the sender's socket type is {}, which does not match input.socket: {}",
                                          quote_for_log(peer_type), get_enum_name(type_)));
  }
  if (type_ == SocketType::sub) write_frame(0, "\1");  // subscribes to the empty prefix
  is_established_ = true;
}

// `body` has at most 255 bytes.
void ZmtpSession::write_frame(std::uint8_t flags, std::string_view body) {
  output_ += {static_cast<char>(flags), static_cast<char>(body.size())};
  output_ += body;
}

}  // namespace driftd
