// The PULL or SUB side of ZeroMQ's wire protocol, ZMTP 2 and 3 with the NULL mechanism, for one connection. It does no
// I/O. libzmq is not used to receive, because it discards the data in the kernel's buffer if a connection is reset or
// times out under backpressure.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "daemon/stream/input_settings.hpp"
#include "daemon/stream/message.hpp"

namespace driftd {

// The largest frame at 8 bytes per pixel, plus 1 MiB for a header.
inline constexpr std::uint64_t max_part_bytes = 8 * max_frame_pixels + (1 << 20);

class ZmtpSession {
 public:
  explicit ZmtpSession(SocketType type, std::uint64_t part_size_limit = max_part_bytes);
  ZmtpSession(const ZmtpSession&) = delete;
  ZmtpSession& operator=(const ZmtpSession&) = delete;

  // Where to receive next. For a large part this is its final buffer, so that pixels are not copied.
  std::span<std::byte> get_input_buffer();
  // Parses the first `byte_count` bytes of that buffer, and appends each complete message to `messages`. Throws
  // InvalidMessageError for a protocol error, which ends the session.
  void parse_input(std::size_t byte_count, std::deque<Message>& messages);

  // The bytes to send to the peer.
  std::string_view get_output() const { return output_; }
  void consume_output(std::size_t byte_count) { output_.erase(0, byte_count); }

  bool has_greeting() const { return next_field_ > Field::greeting; }
  bool is_established() const { return is_established_; }
  bool has_partial_message() const { return !parts_.empty() || next_field_ == Field::body; }

 private:
  enum class Field { signature, version, greeting, flags, size, body };

  void expect_field(Field field, std::size_t byte_count);
  void parse_field(std::deque<Message>& messages);
  void parse_version(int major_version);
  void parse_greeting(std::string_view greeting);
  void parse_size(std::string_view size_bytes);
  void parse_body(std::deque<Message>& messages);
  void parse_command(std::string_view command);
  void complete_handshake(std::string_view peer_type);
  void write_frame(std::uint8_t flags, std::string_view body);

  SocketType type_;
  std::uint64_t part_size_limit_;
  bool is_version_2_ = false;
  bool is_established_ = false;
  std::string_view version_2_peer_type_;
  std::string output_;

  Field next_field_ = Field::signature;
  MessagePart field_;              // the field being received; only a body has an owner
  std::span<std::byte> unfilled_;  // the end of `field_`
  std::uint8_t frame_flags_ = 0;
  Message parts_;
  std::array<std::byte, 64> field_buffer_{};
  std::array<std::byte, 16384> input_buffer_{};
};

}  // namespace driftd
