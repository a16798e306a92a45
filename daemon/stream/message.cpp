#include "daemon/stream/message.hpp"

#include "daemon/system/log.hpp"

namespace driftd {

std::size_t count_message_bytes(const Message& message) {
  std::size_t total_bytes = 0;
  for (const MessagePart& part : message) total_bytes += part.bytes.size();
  return total_bytes;
}

std::string quote_for_log(std::string_view text) { return "'" + to_printable(text, 80) + "'"; }

}  // namespace driftd
