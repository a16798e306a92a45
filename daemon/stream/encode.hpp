// Encodes events as messages. Frame kinds and metadata go into the header under the keys that the decoders read.
#pragma once

#include "daemon/events/events.hpp"
#include "daemon/stream/input_settings.hpp"
#include "daemon/stream/message.hpp"
#include "daemon/stream/payload.hpp"

namespace driftd {

Message make_array_message(const Frame& frame);
Message make_stins_message(const Event& event);

struct WireFormat {
  Protocol protocol = Protocol::stins;
  Codec codec = Codec::none;
};
inline const std::vector<Protocol> sendable_protocols{Protocol::stins, Protocol::array, Protocol::dectris_v1,
                                                      Protocol::dectris_v2};

// Returns an empty message for a start or end event if the protocol has no such message. `origin.series_id` is sent as
// the DECTRIS series ID.
Message encode_event(const Event& event, const WireFormat& format);

}  // namespace driftd
