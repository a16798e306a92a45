// Receives messages from the input sockets and produces well-formed series of events.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "daemon/events/events.hpp"
#include "daemon/stream/input_settings.hpp"

namespace driftd {

struct StreamCounters {
  std::uint64_t received_count = 0;  // valid frames of any kind; pop_event() returns each one
  std::uint64_t rejected_count = 0;  // messages
  std::uint64_t missing_count = 0;   // decreases when a frame arrives late
  std::uint64_t late_count = 0;      // frames appended out of order
  std::uint64_t dropped_count = 0;
  std::uint64_t wire_bytes = 0;  // on the wire
  int sender_count = 0;          // currently connected
  double queue_fill = 0;         // 0 to 1
};

// Thread-safe. Only pop_event() blocks.
class StreamSource {
 public:
  // Opens the sockets, or throws an error that names the endpoint.
  explicit StreamSource(const InputSettings& settings);
  // Discards queued events.
  ~StreamSource();
  StreamSource(const StreamSource&) = delete;
  StreamSource& operator=(const StreamSource&) = delete;

  // Returns, for each series, a start, one or more frames of one shape and type, and an end. Not calling it applies
  // backpressure to the senders. Returns nullopt after stop(), once the last series has ended.
  std::optional<Event> pop_event();

  // Drains the messages that the process has already received, then stops receiving.
  void stop();

  // Operator commands; see Sequencer.
  void end_series();
  void set_next_series_name(std::string name);
  void override_next_kinds(KindRun run);

  StreamCounters get_counters() const;

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace driftd
