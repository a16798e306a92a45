// A multipart ZeroMQ message, independent of any socket.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace driftd {

struct MessagePart {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;  // keeps `bytes` alive

  std::string_view get_text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

using Message = std::vector<MessagePart>;
inline constexpr std::size_t max_message_part_count = 1024;

template <class Container>
MessagePart make_owning_part(Container bytes) {
  const auto owner = std::make_shared<const Container>(std::move(bytes));
  return {std::as_bytes(std::span(*owner)), owner};
}
inline MessagePart make_text_part(std::string text) { return make_owning_part(std::move(text)); }

std::size_t count_message_bytes(const Message& message);

// what() is the reason for rejecting the message.
class InvalidMessageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Quotes, escapes and truncates untrusted `text` for a log line.
std::string quote_for_log(std::string_view text);

}  // namespace driftd
