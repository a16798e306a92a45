#include "daemon/series/stream_source.hpp"

#include <atomic>
#include <thread>

#include "daemon/stream/encode.hpp"
#include "daemon/stream/sender.hpp"
#include "daemon/system/temporary_directory.hpp"
#include "tests/daemon/stream/samples.hpp"
#include "tests/support/free_port.hpp"
#include "tests/support/wait_until.hpp"

namespace driftd {
namespace {

constexpr Shape large_frame_shape{256, 256};
constexpr std::chrono::milliseconds short_timeout{200};

// Also checks that the pixels of each frame that was not dropped match its number.
std::vector<Event> stop_and_collect_events(StreamSource& source) {
  source.stop();
  std::vector<Event> events;
  while (auto event = source.pop_event()) {
    const auto* frame = std::get_if<Frame>(&*event);
    if (frame && !frame->is_dropped &&
        !has_same_pixels(frame->raw, make_numbered_frame(*frame->number, {}, frame->raw.shape).raw)) {
      FAIL("wrong pixels in frame " << *frame->number);
    }
    events.push_back(std::move(*event));
  }
  return events;
}

std::string stop_and_collect_trace(StreamSource& source) {
  std::string trace;
  for (const Event& event : stop_and_collect_events(source)) append_to_trace(trace, event);
  return trace;
}

std::string make_gapless_trace(std::uint64_t frame_count) {
  std::string trace = "[";
  for (std::uint64_t number = 0; number < frame_count; ++number) trace += std::to_string(number) + ' ';
  trace.back() = ']';
  return trace;
}

bool wait_for_frames(const StreamSource& source, std::uint64_t frame_count) {
  return wait_until([&] { return source.get_counters().received_count >= frame_count; });
}

TEST_CASE("a series arrives in order in each protocol and compression", "[series]") {
  const auto format =
      GENERATE(WireFormat{Protocol::array}, WireFormat{Protocol::stins, Codec::bitshuffle_lz4},
               WireFormat{Protocol::dectris_v1, Codec::lz4}, WireFormat{Protocol::dectris_v2, Codec::bitshuffle_lz4});
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}});
  sender.send(encode_event(SeriesStart{}, format));
  for (int number = 0; number < 50; ++number)
    sender.send(encode_event(make_numbered_frame(number, {}, large_frame_shape), format));
  sender.send(encode_event(SeriesEnd{}, format));
  REQUIRE(wait_for_frames(source, 50));
  CHECK(stop_and_collect_trace(source) == make_gapless_trace(50));
  CHECK(source.get_counters().rejected_count == 0);
}

TEST_CASE("a bound subscriber receives frames and holds its port exclusively", "[series]") {
  const InputSettings settings{.endpoints = {find_free_endpoint()}, .socket = SocketType::sub, .bind = true};
  StreamSource source(settings);
  CHECK_THROWS_WITH(StreamSource(settings), ContainsSubstring("cannot bind " + settings.endpoints[0]));
  Sender sender({.endpoint = settings.endpoints[0], .should_bind = false, .should_publish = true});
  int number = 0;
  REQUIRE(wait_until([&] {
    return sender.send(make_array_message(make_numbered_frame(number++))) && source.get_counters().received_count > 2;
  }));
  CHECK(wait_until([&] { return source.get_counters().sender_count == 1; }));
  const std::vector<Event> events = stop_and_collect_events(source);
  CHECK(events.size() == source.get_counters().received_count + 2);
}

TEST_CASE("invalid messages and corrupt pixels are counted, and no valid frame is lost", "[series]") {
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}});
  Message corrupt =
      encode_event(make_numbered_frame(1, {}, large_frame_shape), {Protocol::stins, Codec::bitshuffle_lz4});
  corrupt[1].bytes = corrupt[1].bytes.first(corrupt[1].bytes.size() - 5);
  for (const Message& message : {make_array_message(make_numbered_frame(0)),
                                 {make_text_part("")},
                                 corrupt,
                                 make_array_message(make_numbered_frame(2))}) {
    sender.send(message);
  }
  REQUIRE(wait_for_frames(source, 2));
  CHECK(stop_and_collect_trace(source) == "[0 2]");
  const StreamCounters counters = source.get_counters();
  CHECK((counters.received_count == 2 && counters.rejected_count == 2 && counters.missing_count == 1));
}

TEST_CASE("a placeholder is a missing frame, and does not end the series", "[series]") {
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}});
  for (int number = 0; number < 7; ++number) {
    Frame frame = make_numbered_frame(number, {}, number % 3 == 0 ? Shape{4, 4} : Shape{2, 2});
    frame.metadata["pulse_id"] = 1000 + number;
    sender.send(make_array_message(frame));
  }
  REQUIRE(wait_for_frames(source, 3));
  CHECK(stop_and_collect_trace(source) == "[0 3 6]");
  CHECK((source.get_counters().missing_count == 4 && source.get_counters().rejected_count == 0));
}

TEST_CASE("sockets with a large skew still yield complete series", "[series]") {
  std::array<Sender, 2> senders{Sender({.high_water_mark = 1000}), Sender({.high_water_mark = 1000})};
  StreamSource source({.endpoints = {senders[0].get_endpoint(), senders[1].get_endpoint()},
                       .series = {.reorder_frame_count = 8, .reorder_timeout = std::chrono::minutes(1)}});
  for (const int sender_index : {0, 1})
    senders[sender_index].send(make_array_message(make_numbered_frame(sender_index)));
  REQUIRE(wait_for_frames(source, 2));
  for (const int sender_index : {0, 1}) {
    for (int count = 2 + sender_index; count < 300; count += 2)
      senders[sender_index].send(make_array_message(make_numbered_frame(count % 100)));
  }
  REQUIRE(wait_for_frames(source, 300));
  CHECK(stop_and_collect_trace(source) == make_gapless_trace(100) + make_gapless_trace(100) + make_gapless_trace(100));
}

TEST_CASE("a full queue applies backpressure, and stop drains the received messages", "[series]") {
  Sender sender({.high_water_mark = 1});
  StreamSource source({.endpoints = {sender.get_endpoint()}, .queue_bytes = 1 << 20});
  sender.send(make_array_message(make_numbered_frame(0, {}, large_frame_shape)));
  REQUIRE(wait_for_frames(source, 1));
  std::uint64_t sent_count = 1;
  while (sent_count < 2000 &&
         sender.send(make_array_message(make_numbered_frame(sent_count, {}, large_frame_shape)), short_timeout))
    ++sent_count;
  CHECK(sent_count < 2000);
  CHECK(source.get_counters().received_count < 8);
  CHECK(stop_and_collect_trace(source) == make_gapless_trace(sent_count));
}

TEST_CASE("a sender that disconnects under backpressure loses no frames", "[series]") {
  const TemporaryDirectory directory;
  const bool should_bind = GENERATE(false, true);
  const std::string endpoint =
      GENERATE(false, true) ? "ipc://" + (directory / "frames").string() : find_free_endpoint();
  CAPTURE(endpoint, should_bind);
  StreamSource source({.endpoints = {endpoint}, .bind = should_bind, .queue_bytes = 2});
  Sender sender({.endpoint = endpoint, .should_bind = !should_bind, .high_water_mark = 100});
  // More than the receiver reads at once, and little enough for a Unix socket to stay writable, so finish() returns.
  constexpr int frame_count = 20;
  for (int number = 0; number < frame_count; ++number)
    sender.send(make_array_message(make_numbered_frame(number, {}, {16, 32})));
  sender.finish();
  std::this_thread::sleep_for(short_timeout);  // time to detect the disconnect
  CHECK(stop_and_collect_trace(source) == make_gapless_trace(frame_count));
}

TEST_CASE("stop completes while the sender keeps sending", "[series]") {
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}, .queue_bytes = 1 << 20});
  const std::jthread sender_thread([&](const std::stop_token& stop_token) {
    for (int number = 0; !stop_token.stop_requested();) {
      if (sender.send(make_array_message(make_numbered_frame(number, {}, large_frame_shape)), short_timeout)) ++number;
    }
  });
  REQUIRE(wait_for_frames(source, 2));
  const std::string trace = stop_and_collect_trace(source);
  CHECK(trace == make_gapless_trace(source.get_counters().received_count));
}

TEST_CASE("an overload drops only sample frames, and forwards their numbers", "[series]") {
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}, .overload = OverloadPolicy::drop, .queue_bytes = 4 << 20});
  for (int number = 0; number < 100; ++number) {
    sender.send(make_array_message(
        make_numbered_frame(number, number == 90 ? FrameKind::flat : FrameKind::sample, large_frame_shape)));
  }
  REQUIRE(wait_for_frames(source, 100));
  const std::vector<Event> events = stop_and_collect_events(source);
  REQUIRE(events.size() == 102);
  std::uint64_t dropped_count = 0;
  for (int number = 0; number < 100; ++number) {
    const auto& frame = std::get<Frame>(events[number + 1]);
    CHECK((frame.number == number && frame.is_dropped == frame.raw.bytes.empty()));
    dropped_count += frame.is_dropped ? 1 : 0;
  }
  CHECK((dropped_count > 80 && dropped_count == source.get_counters().dropped_count &&
         source.get_counters().missing_count == 0));
  CHECK(!std::get<Frame>(events[91]).is_dropped);
}

TEST_CASE("operator commands take effect between frames", "[series]") {
  Sender sender;
  StreamSource source({.endpoints = {sender.get_endpoint()}});
  sender.send(make_array_message(make_numbered_frame(0)));
  REQUIRE(wait_for_frames(source, 1));
  source.end_series();
  source.set_next_series_name("second");
  source.override_next_kinds({FrameKind::dark, 1});
  for (const int number : {1, 2}) sender.send(make_array_message(make_numbered_frame(number)));
  REQUIRE(wait_for_frames(source, 3));
  const std::vector<Event> events = stop_and_collect_events(source);
  CHECK(std::get<SeriesStart>(events.at(3)).name == "second");
  CHECK((format_event(events.at(4)) == "d1" && format_event(events.at(5)) == "2"));
}

TEST_CASE("an incompatible socket type is reported, and a later compatible sender is accepted", "[series]") {
  auto sender = std::make_unique<Sender>(SenderOptions{.should_publish = true});
  const std::string endpoint = sender->get_endpoint();
  StreamSource source({.endpoints = {endpoint}});
  REQUIRE(wait_until([&] { return source.get_counters().rejected_count > 0; }));
  for (const int number : {0, 1}) {
    sender.reset();
    sender = std::make_unique<Sender>(SenderOptions{.endpoint = endpoint});
    sender->send(make_array_message(make_numbered_frame(number)));
    REQUIRE(wait_for_frames(source, number + 1));
  }
  CHECK(stop_and_collect_trace(source) == "[0 1]");
}

}  // namespace
}  // namespace driftd
