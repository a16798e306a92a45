// Receive throughput per protocol and codec, from a loopback TCP socket to ordered, decompressed frames.

#include <array>
#include <format>
#include <functional>
#include <thread>

#include "daemon/benchmark/benchmark.hpp"
#include "daemon/benchmark/simulated_series.hpp"
#include "daemon/series/stream_source.hpp"
#include "daemon/stream/encode.hpp"
#include "daemon/stream/sender.hpp"
#include "daemon/stream/socket_reader.hpp"

namespace driftd {
namespace {

// Sends `messages` cyclically until stopped. The receiver treats each cycle as a new series.
std::jthread start_sender_thread(Sender& sender, const std::vector<Message>& messages) {
  return std::jthread([&](const std::stop_token& stop_token) {
    for (std::size_t sent_count = 0; !stop_token.stop_requested();) {
      if (sender.send(messages[sent_count % messages.size()], std::chrono::milliseconds(20))) ++sent_count;
    }
  });
}

// Returns the mean time per `receive_frame` call over `duration_seconds`, after a warm-up of half that duration.
double measure_receive_milliseconds(double duration_seconds, const std::function<void()>& receive_frame) {
  const auto run_for = [&](double interval_seconds) {
    const Stopwatch stopwatch;
    int frame_count = 0;
    for (; stopwatch.get_elapsed_seconds() < interval_seconds || frame_count < 4; ++frame_count) receive_frame();
    return 1e3 * stopwatch.get_elapsed_seconds() / frame_count;
  };
  run_for(duration_seconds / 2);
  return run_for(duration_seconds);
}

// Baseline time per message: receives `messages` and discards them without decoding.
double measure_bare_socket_milliseconds(const std::vector<Message>& messages, double duration_seconds) {
  Sender sender;
  SocketReader reader(sender.get_endpoint(), SocketType::pull, false, [](const std::string& /*reason*/) {});
  const std::jthread sender_thread = start_sender_thread(sender, messages);
  return measure_receive_milliseconds(duration_seconds, [&] { reader.receive_message(); });
}

BenchmarkRow measure_stream(std::string name, const std::vector<Message>& messages, const BenchmarkSetup& setup) {
  BenchmarkRow row{.name = std::move(name), .shape = setup.shape};
  row.note = std::format("the bare socket takes {:.3f} ms",
                         measure_bare_socket_milliseconds(messages, setup.duration_seconds / 2));
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}});
  const std::jthread sender_thread = start_sender_thread(sender, messages);
  row.milliseconds = measure_receive_milliseconds(setup.duration_seconds / 2, [&] {
    for (bool has_frame = false; !has_frame;) has_frame = std::holds_alternative<Frame>(source.pop_event().value());
  });
  row.lost_count = source.get_counters().rejected_count + source.get_counters().missing_count;
  return row;
}

// Headers of the protocols that have no encoder. Format arguments: frame number, row count, column count.
constexpr std::array<std::pair<Protocol, std::string_view>, 4> benchmark_header_formats{{
    {Protocol::numpy, R"({{"dtype":"uint16","frame":{0},"shape":[{1},{2}]}})"},
    {Protocol::adzmq, R"({{"htype":"array-1.0","type":"uint16","frame":{0},"shape":[{1},{2}],"ndattr":{{"Gain":1}}}})"},
    {Protocol::psi, R"({{"frame":{0},"shape":[{1},{2}],"image_attributes":{{"scan_index":2}}}})"},
    {Protocol::sls, R"({{"jsonversion":4,"data":1,"bitmode":16,"frameIndex":{0},"shape":[{2},{1}]}})"},
}};

}  // namespace

BenchmarkRows run_stream_benchmark(const BenchmarkSetup& setup) {
  const Shape shape = setup.shape;
  constexpr int distinct_frame_count = 8;
  const SimulatedSeries series({.shape = shape,
                                .sample_count = distinct_frame_count,
                                .dark_count = 0,
                                .flat_count = 0,
                                .distinct_frame_count = distinct_frame_count});
  BenchmarkRows rows;
  const auto add_row = [&](Protocol protocol, Codec codec, const std::function<Message(const Frame&)>& encode_frame) {
    std::vector<Message> messages(distinct_frame_count);
    for (int frame_number = 0; frame_number < distinct_frame_count; ++frame_number)
      messages[frame_number] = encode_frame(series.make_frame(frame_number));
    const std::string suffix = codec == Codec::none ? "" : std::format(", {}", get_enum_name(codec));
    rows.push_back(measure_stream(std::format("receive {}{}", get_enum_name(protocol), suffix), messages, setup));
  };
  for (const Protocol protocol : sendable_protocols) {
    for (const Codec codec : {Codec::none, Codec::lz4, Codec::bitshuffle_lz4}) {
      add_row(protocol, codec, [&](const Frame& frame) { return encode_event(frame, {protocol, codec}); });
    }
  }
  for (const auto& header : benchmark_header_formats) {
    add_row(header.first, Codec::none, [&](const Frame& frame) -> Message {
      return {make_text_part(std::vformat(header.second,
                                          std::make_format_args(*frame.number, shape.row_count, shape.column_count))),
              {frame.raw.bytes, frame.raw.owner}};
    });
  }
  return rows;
}

}  // namespace driftd
