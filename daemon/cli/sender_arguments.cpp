#include "daemon/cli/sender_arguments.hpp"

#include <cstdio>
#include <ctime>
#include <print>
#include <thread>

#include "daemon/stream/encode.hpp"
#include "daemon/stream/sender.hpp"

namespace driftd {

void SenderArguments::add_options(CLI::App& command) {
  std::vector<std::string> protocols;
  protocols.reserve(sendable_protocols.size());
  for (const Protocol sendable_protocol : sendable_protocols) protocols.emplace_back(get_enum_name(sendable_protocol));
  const auto codecs = get_enum_names(Codec{});
  command.add_option("-e,--endpoint", endpoint, "ZeroMQ endpoint")->capture_default_str();
  command.add_flag("--connect", should_connect, "Connect to a daemon that binds");
  command.add_flag("--pub", should_publish, "Use a PUB socket, for a daemon with `socket: sub`");
  command.add_option("--protocol", protocol, "Wire format")
      ->capture_default_str()
      ->transform(CLI::IsMember(protocols, CLI::ignore_case));
  command.add_option("--compression", compression, "Pixel compression codec")
      ->capture_default_str()
      ->transform(CLI::IsMember(std::vector<std::string>(codecs.begin(), codecs.end()), CLI::ignore_case));
  command.add_option("--rate", frame_rate, "Frames per second; default: limited only by the receiver")
      ->check(make_range_validator(0.001, 1e7));
}

void SenderArguments::send_series(const SeriesStart& start,
                                  const std::function<Frame(std::int64_t frame_number)>& get_frame) const {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds no_timeout{-1};
  const WireFormat format{parse_enum_name<Protocol>(protocol).value(), parse_enum_name<Codec>(compression).value()};
  Sender sender({.endpoint = endpoint,
                 .should_bind = !should_connect,
                 .should_publish = should_publish,
                 .high_water_mark = should_publish ? 256 : 16});
  std::print(stderr, "Sending {} on {}\n", protocol, sender.get_endpoint());
  if (should_publish) std::this_thread::sleep_for(std::chrono::seconds(1));  // PUB drops messages until SUB connects

  const auto send_event = [&, series_id = std::time(nullptr)](Event event) {
    std::visit([&](auto& typed_event) { typed_event.origin.series_id = series_id; }, event);
    const Message message = encode_event(event, format);
    if (sender.send(message, std::chrono::seconds(3))) return;
    std::print(stderr, "Waiting for a receiver\n");
    sender.send(message, no_timeout);
  };
  const auto period =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(frame_rate > 0 ? 1 / frame_rate : 0));
  send_event(start);
  Clock::time_point next_send_time = Clock::now();
  for (std::int64_t frame_number = 0; frame_number < start.frame_count; ++frame_number) {
    std::this_thread::sleep_until(next_send_time);
    send_event(get_frame(frame_number));
    next_send_time =
        std::max(next_send_time + period, Clock::now() - 10 * period);  // limits the burst after back-pressure
  }
  send_event(SeriesEnd{});
  sender.finish(no_timeout);
  std::print(stderr, "Sent {} frames\n", start.frame_count.value_or(0));
}

}  // namespace driftd
