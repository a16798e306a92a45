// The events that all stream protocols and file readers produce, so that live and offline processing share one path.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "pipeline/core/image.hpp"

namespace driftd {

// The sender's header values; nested keys are joined with dots. Text is untrusted.
using Metadata = std::map<std::string, std::variant<std::int64_t, double, std::string>, std::less<>>;

// Recognised header values, mapped from the sender's key names.
struct AcquisitionMetadata {
  std::optional<double> pixel_width_m;  // of a detector pixel, before binning
  std::optional<double> pixel_height_m;
  std::optional<double> exposure_s;
  std::optional<double> time_s;  // on the sender's clock
  std::optional<double> energy_ev;
  std::optional<double> angle_deg;
  std::optional<double> monitor;
};

enum class FrameKind { sample, flat, dark, skip };
constexpr auto get_enum_names(FrameKind /*unused*/) { return make_name_list("sample", "flat", "dark", "skip"); }

// The source of an event and its position in the stream, as reported by the sender. Used only by Sequencer.
struct EventOrigin {
  int socket_index = 0;
  bool has_series_delimiters = false;          // the protocol has start or end messages
  std::optional<std::int64_t> series_id;       // the sender's series counter
  std::optional<std::int64_t> message_number;  // the sender's message counter
  std::string series_name;                     // empty unless the frame's header has one
};

// A rotation scan declared in the start message: frame n is at `first_deg + n * step_deg`.
struct AngleSweep {
  double first_deg = 0;
  double step_deg = 0;
};

struct SeriesStart {
  std::string name;                         // untrusted; may be empty
  std::optional<std::int64_t> frame_count;  // as declared by the sender
  SharedImage mask;                         // non-zero is invalid
  AcquisitionMetadata acquisition;
  Metadata metadata;
  std::optional<AngleSweep> sweep;
  EventOrigin origin;
};

struct Frame {
  RawFrame raw;
  std::optional<std::int64_t> number;  // the sender's frame number; always set after Sequencer
  FrameKind kind = FrameKind::sample;
  std::chrono::system_clock::time_point receive_time;
  std::chrono::steady_clock::time_point monotonic_receive_time;  // for comparisons, which a clock step must not affect
  AcquisitionMetadata acquisition;
  Metadata metadata;
  bool is_rotating = false;  // the sample is rotating; set by Sequencer
  bool is_dropped = false;   // a sample frame whose pixels `overload: drop` discarded; its number is recorded
  EventOrigin origin;
};

struct SeriesEnd {
  std::int64_t missing_count = 0;  // frames of this series that were never received; set by Sequencer
  EventOrigin origin;
};

using Event = std::variant<SeriesStart, Frame, SeriesEnd>;

// Approximate memory footprint, with the pixels decoded.
std::size_t estimate_memory_bytes(const Frame& frame);
std::size_t estimate_memory_bytes(const Event& event);

}  // namespace driftd
