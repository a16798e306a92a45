// One decoder per protocol family. All throw InvalidMessageError.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "daemon/stream/decode.hpp"
#include "daemon/stream/header.hpp"

namespace driftd {

// `header` is the parsed first part of `message`.
void decode_array(const Message& message, Header header, DecodeResult& result);  // also ADZMQ, PSI and the NumPy recipe
void decode_stins(const Message& message, Header header, const DecodeSettings& settings, DecodeResult& result);
void decode_sls(const Message& message, Header header, const DecodeSettings& settings, DecodeResult& result);
bool is_dectris_v1_leading_htype(std::string_view htype);
void decode_dectris_v1(const Message& message, DecoderState& state, DecodeResult& result);
void decode_dectris_v2(const Message& message, const DecodeSettings& settings, DecodeResult& result);

// Shared by both DECTRIS protocols. An unreadable mask returns null and sets `result.warning`.
SharedImage read_stream_mask(const std::function<Payload()>& get_payload, DecodeResult& result);
// Reads the keys `prefix + axis + separator + "start"` and `... + "increment"` of the first axis that moves.
std::optional<AngleSweep> read_goniometer(const Header& header, std::string_view prefix, char separator);

// Shared by the protocols with a JSON header and a binary part.
Payload make_payload_from_header(const Header& header, std::span<const std::int64_t> dimensions,
                                 const MessagePart& data);
const MessagePart& get_data_part(const Message& message, std::size_t index);

// Rejects the raw output of a gain-switching detector, whose pixels are ADC values with a gain stage in the top bits.
[[noreturn]] void throw_unconverted_data_error(std::string_view detector_name);

// Returns the index in `names` that `settings.channel` selects.
std::size_t select_channel(const std::vector<std::string>& names, const DecodeSettings& settings);

}  // namespace driftd
