// Decodes messages of any supported protocol into events.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/events/events.hpp"
#include "daemon/stream/input_settings.hpp"
#include "daemon/stream/message.hpp"
#include "daemon/stream/payload.hpp"

namespace driftd {

// What earlier messages of one endpoint have established.
struct DecoderState {
  std::optional<double> simplon_time_unit_s;  // of DECTRIS V1's timing values
};

struct DecodedEvent {
  Event event;
  std::optional<Payload> payload;  // frames only; `raw` has just a shape and type until this is decoded
};

// Some senders concatenate messages, so `events` may be non-empty even if `error_message` is set.
struct DecodeResult {
  std::vector<DecodedEvent> events;
  std::string error_message;  // both strings are safe to log; empty if there is none
  std::string warning;

  // Throws InvalidMessageError if the size of `payload` does not match its shape and type.
  void add_frame(Frame frame, Payload payload);
};

// Parses the headers. The pixels of frames are left encoded in DecodedEvent::payload.
DecodeResult decode_message(const Message& message, const DecodeSettings& settings, DecoderState& state);

}  // namespace driftd
