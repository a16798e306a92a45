// Fuzzes the decoders of all protocols and the Sequencer. "\n==\n" separates messages, and "\n--\n" their parts.
// Input that begins with 0xff is ZeroMQ's wire protocol instead.
#include <array>
#include <cstdlib>
#include <cstring>

#include "daemon/series/sequencer.hpp"
#include "daemon/stream/decode.hpp"
#include "daemon/stream/zmtp_session.hpp"

namespace driftd {
namespace {

std::vector<std::string_view> split_fuzz_input(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> tokens;
  for (std::size_t offset = 0; (offset = text.find(separator)) != std::string_view::npos;
       text.remove_prefix(offset + separator.size())) {
    tokens.push_back(text.substr(0, offset));
  }
  tokens.push_back(text);
  return tokens;
}

void push_fuzz_event(DecodedEvent decoded, Sequencer& sequencer) {
  if (decoded.payload) {
    RawFrame& raw = std::get<Frame>(decoded.event).raw;
    try {
      raw = decoded.payload->decode_pixels();
    } catch (const std::runtime_error&) {
      return;
    }
    if (raw.bytes.size() != raw.shape.get_pixel_count() * get_bytes_per_pixel(raw.type)) std::abort();
  }
  sequencer.push(std::move(decoded.event));
}

void fuzz_stream(std::string_view input) {
  static const std::array<DecodeSettings, 2> settings{DecodeSettings{}, DecodeSettings{.channel = "1"}};
  DecoderState state;
  bool is_in_series = false;
  Sequencer sequencer({.reorder_frame_count = 2}, [&](const Event& event) {
    if (is_in_series == std::holds_alternative<SeriesStart>(event)) std::abort();
    is_in_series = !std::holds_alternative<SeriesEnd>(event);
  });
  for (const std::string_view message_text : split_fuzz_input(input, "\n==\n")) {
    Message message;
    // Each part has its own allocation, so that ASan detects a read past its end.
    for (const auto part : split_fuzz_input(message_text, "\n--\n"))
      message.push_back(make_owning_part(std::vector(part.begin(), part.end())));
    for (DecodedEvent& decoded : decode_message(message, settings[input.size() % 7 == 0 ? 1 : 0], state).events)
      push_fuzz_event(std::move(decoded), sequencer);
  }
  sequencer.finish();
  if (is_in_series) std::abort();
}

void fuzz_zmtp_session(std::string_view input) {
  ZmtpSession session(input.size() % 2 == 0 ? SocketType::pull : SocketType::sub, 1 << 20);
  std::deque<Message> messages;
  try {
    while (!input.empty()) {
      const std::span buffer = session.get_input_buffer();
      const std::size_t byte_count = std::min(buffer.size(), 1 + input.size() / 2);
      std::memcpy(buffer.data(), input.data(), byte_count);
      session.parse_input(byte_count, messages);
      input.remove_prefix(byte_count);
    }
  } catch (const InvalidMessageError&) {
    return;
  }
}

}  // namespace
}  // namespace driftd

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string_view input(data, size);
  input.starts_with('\xff') ? driftd::fuzz_zmtp_session(input) : driftd::fuzz_stream(input);
  return 0;
}
