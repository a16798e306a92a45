// Frames and messages for the stream tests.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "daemon/stream/decode.hpp"
#include "tests/support/catch.hpp"

namespace driftd {

inline Frame make_numbered_frame(std::int64_t number, FrameKind kind = FrameKind::sample, Shape shape = {2, 3}) {
  std::vector<std::uint16_t> pixels(shape.get_pixel_count());
  for (std::size_t index = 0; index < pixels.size(); ++index) pixels[index] = index % 300 + number;
  return {.raw = make_raw_frame(PixelType::uint16, shape, std::move(pixels)), .number = number, .kind = kind};
}

inline bool has_same_pixels(const RawFrame& first, const RawFrame& second) {
  return first.shape == second.shape && first.type == second.type &&
         std::equal(first.bytes.begin(), first.bytes.end(), second.bytes.begin(), second.bytes.end());
}

// The pixels 1 to 6 as uint16.
inline MessagePart make_six_pixels() { return make_owning_part(std::vector<std::uint16_t>{1, 2, 3, 4, 5, 6}); }

// Decodes `message` as the first of its endpoint.
inline DecodeResult decode_message(const Message& message, const DecodeSettings& settings) {
  DecoderState state;
  return decode_message(message, settings, state);
}

inline Frame decode_single_frame(const Message& message, const DecodeSettings& settings = {}) {
  const DecodeResult result = decode_message(message, settings);
  REQUIRE(result.error_message.empty());
  REQUIRE(result.events.size() == 1);
  Frame frame = std::get<Frame>(result.events[0].event);
  frame.raw = result.events[0].payload->decode_pixels();
  return frame;
}

inline std::vector<float> get_float_pixels(const Frame& frame) { return to_image(frame.raw).pixels; }

// Formats one event of a trace such as "[0 1 d2 f3 s4][0 1]": brackets delimit a series, letters are frame kinds.
inline std::string format_event(const Event& event) {
  const auto* frame = std::get_if<Frame>(&event);
  if (!frame) return std::holds_alternative<SeriesStart>(event) ? "[" : "]";
  const std::string kind_prefix =
      frame->kind == FrameKind::sample ? "" : std::string(get_enum_name(frame->kind).substr(0, 1));
  return kind_prefix + std::to_string(*frame->number);
}

inline void append_to_trace(std::string& trace, const Event& event) {
  if (std::holds_alternative<Frame>(event) && !trace.ends_with('[')) trace += ' ';
  trace += format_event(event);
}

}  // namespace driftd
