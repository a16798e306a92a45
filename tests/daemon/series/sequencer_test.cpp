#include "daemon/series/sequencer.hpp"

#include <map>
#include <numeric>
#include <random>
#include <ranges>
#include <sstream>

#include "tests/daemon/stream/samples.hpp"

namespace driftd {
namespace {

// Runs a script of tokens such as "[ d0 f1 2 3 ]". "[5" declares five frames, "w4" is a wider frame, "..." expires all
// timeouts, "~" pauses for 5 s and "!" calls end_series(). The suffix ":7" sets the series ID, "#7" the message number,
// "@1" the socket index and "=100" the value of every pixel.
class ScriptedStream {
 public:
  explicit ScriptedStream(SeriesRules rules = {})
      : sequencer(std::move(rules), [this](Event event) {
          append_to_trace(trace, event);
          missing_count_history.push_back(sequencer.get_counters().missing_count);
          events.push_back(std::move(event));
        }) {}

  const std::string& run_script(const std::string& script) {
    std::istringstream tokens(script);
    for (std::string token; tokens >> token;) {
      if (token == "...") {
        while (const auto deadline = sequencer.get_deadline()) sequencer.expire_timeouts(now = *deadline);
      } else if (token == "~") {
        sequencer.expire_timeouts(now += std::chrono::seconds(5));
      } else if (token == "!") {
        sequencer.end_series();
      } else {
        sequencer.push(parse_event(token), now);
      }
    }
    return trace;
  }

  Sequencer sequencer;
  SteadyTime now;
  std::string trace;
  std::vector<Event> events;
  std::vector<std::uint64_t> missing_count_history;

 private:
  Event parse_event(const std::string& token) {
    const auto parse_number_after = [&](char marker) {
      const std::size_t offset = token.find(marker);
      const bool is_present = offset != std::string::npos && token.find_first_of("0123456789", offset) == offset + 1;
      return is_present ? std::optional<std::int64_t>(std::stoll(token.substr(offset + 1))) : std::nullopt;
    };
    has_series_delimiters_ = has_series_delimiters_ || token.find_first_of("[]:") != std::string::npos;
    const EventOrigin origin{static_cast<int>(parse_number_after('@').value_or(0)), has_series_delimiters_,
                             parse_number_after(':'), parse_number_after('#')};
    if (token[0] == '[') return SeriesStart{.frame_count = parse_number_after('['), .origin = origin};
    if (token[0] == ']') return SeriesEnd{.origin = origin};
    const std::size_t kind = std::string_view("_fds").find(token[0]);
    Frame frame = make_numbered_frame(
        parse_number_after(token[0]) && std::isalpha(token[0]) ? *parse_number_after(token[0]) : std::stoll(token),
        static_cast<FrameKind>(kind < 4 ? kind : 0), {2, token[0] == 'w' ? 4 : 3});
    if (const auto value = parse_number_after('='))
      frame.raw = make_raw_frame(PixelType::uint16, {2, 3}, std::vector<std::uint16_t>(6, *value));
    frame.origin = origin;
    frame.monotonic_receive_time = now;
    frame.metadata["arrival_index"] = frame_count_++;
    return frame;
  }

  bool has_series_delimiters_ = false;
  std::int64_t frame_count_ = 0;
};

std::int64_t get_arrival_index(const Frame& frame) {
  return std::get<std::int64_t>(frame.metadata.at("arrival_index"));
}

TEST_CASE("event streams are grouped into the expected series", "[series]") {
  const auto [description, script, trace, missing_count] =
      GENERATE(table<std::string, std::string, std::string, unsigned>({
          {"in order", "[ 0 1 2 ] [ 0 ]", "[0 1 2][0]", 0},
          {"swapped", "0 2 1 3", "[0 1 2 3]", 0},
          {"swapped at the start", "41 40 42", "[40 41 42]", 0},
          {"a pause", "0 1 ... 2", "[0 1 2]", 0},
          {"a counter reset", "0 1 2 0 1", "[0 1 2][0 1]", 0},
          {"a repeat", "0 1 1 2", "[0 1 1 2]", 0},
          {"a repeat of a buffered frame", "0 2 2 1 3", "[0 1 2 2 3]", 0},
          {"a reordered repeat", "0 2 1 2 3", "[0 1 2 2 3]", 0},
          {"a duplicate of an earlier buffered frame", "0 2 3 2", "[0 2 3][2]", 1},
          {"a constant number", "0 0 ~ 0", "[0 0 0]", 0},
          {"a constant number on all kinds", "d7 d7 f7 7 7 f7 7", "[d7 d7 f7 7 7 f7 7]", 0},
          {"single frames between start and end", "[ 0 ] [ 0 ] [ 0 ]", "[0][0][0]", 0},
          {"single frames with only an end", "0:1 ]:1 0 ] 0 ] 0@1 ]@1", "[0][0][0][0]", 0},
          {"a 16-bit wrap", "65534 65535 ... 0 1", "[65534 65535 65536 65537]", 0},
          {"a signed 32-bit wrap", "2147483647 -2147483648", "[2147483647 2147483648]", 0},
          {"a pause at a wrap", "65535 ~ 0 ~ 1", "[65535 65536 65537]", 0},
          {"a gap and a late frame across a wrap", "65533 2 ... 65535 3", "[65533 65538 65535 65539]", 3},
          {"a frame from long before a wrap", "65534 ... 0 2000 ... 65535", "[65534 65536 67536 65535]", 1999},
          {"a wrap among the darks", "d65535 d0 1", "[d65535 d65536 65537]", 0},
          {"an end overtakes across a wrap", "[ 65535 1 ] 0", "[65535 65536 65537]", 0},
          {"a reset after a wrap", "65535 0 1 2 0 1", "[65535 65536 65537 65538][0 1]", 0},
          {"a reset far below the wrap", "64999 ... 0", "[64999][0]", 0},
          {"a reset near the wrap, after a pause", "65499 ~ 0", "[65499][0]", 0},
          {"a wider counter passes 65535", "65535 65536 ... 0", "[65535 65536][0]", 0},
          {"a lower number after a pause", "8 9 ~ 0 1 8", "[8 9][0 1 8]", 6},
          {"darks with lower numbers after a pause", "8 9 ~ d0 d1 2 3", "[8 9 d0 d1][2 3]", 0},
          {"a late frame after a pause", "8 10 ~ 9", "[8 10 9]", 0},
          {"a late dark after a pause", "d0 d2 3 ~ d1", "[d0 d2 3 d1]", 0},
          {"a late first frame after a pause, by the series counter", "8:1 ~ 7:1", "[8 7]", 0},
          {"joined mid-series, and flats are numbered separately", "500 ... f0 f1 501", "[500 f0 f1 501]", 0},
          {"a new shape", "0 1 w2 w3", "[0 1][2 3]", 0},
          {"a gap", "0 1 5 6", "[0 1 5 6]", 3},
          {"a late frame", "0 3 ... 1 4", "[0 3 1 4]", 1},
          {"a late frame, twice", "0 3 ... 1 1", "[0 3 1 1]", 1},
          {"a late frame, and its number again later", "0 3 ... 1 4 1", "[0 3 1 4][1]", 1},
          {"a late first frame", "2 3 ... 0", "[2 3 0]", 1},
          {"an outlier frame number", "0 1000000 ... 1 2", "[0 1000000 1 2]", 999997},
          {"joined mid-series, and then a restart", "500 501 ... 0 1", "[500 501][0 1]", 0},
          {"kinds share the numbers", "d0 f2 d1 s3 4 f5 6", "[d0 d1 f2 s3 4 f5 6]", 0},
          {"a lost dark", "d0 d2 3", "[d0 d2 3]", 1},
          {"each kind counts from 0", "d0 d1 f1 f0 f2 1 0 2 3", "[d0 d1 f1 f0 f2 0 1 2 3]", 0},
          {"a sample overtakes, onto the darks' next number", "d0 d1 f0 f1 2 0 1 3", "[d0 d1 f0 f1 0 1 2 3]", 0},
          {"a sample overtakes, beyond the darks' numbers", "d0 f0 3 1 0 2", "[d0 f0 0 1 2 3]", 0},
          {"a flat overtakes, beyond the darks' numbers", "d0 f3 f0 f1 f2 0", "[d0 f3 f0 f1 f2 0]", 0},
          {"a lost dark, where each kind counts from 0", "d0 d2 f0 0", "[d0 d2 f0 0]", 1},
          {"only darks are numbered separately", "d0 d1 3 0 1 2", "[d0 d1 0 1 2 3]", 0},
          {"flats are numbered separately", "0 1 f0 f1 f2 f3 3 2", "[0 1 f0 f1 f2 f3 2 3]", 0},
          {"a flat's number fills no gap", "0 2 f0 f1 3", "[0 2 f0 f1 3]", 1},
          {"a new scan's darks", "d0 1 2 d0 1", "[d0 1 2 d0][1]", 0},
          {"a counter reset on a dark's number", "d0 1 2 0 1", "[d0 1 2][0 1]", 0},
          {"only darks", "[ d0 ]", "[d0]", 0},
          {"no frames", "[ ] ] [ [ 0 ]", "[0]", 0},
          {"announced frames", "[5 0 2 ]", "[0 2]", 3},
          {"none of the announced frames", "[5 ] [1 0 ]", "[0]", 5},
          {"a lost end", "[ 0 1 [ 2 3 ]", "[0 1][2 3]", 0},
          {"a lost start", "[ 0 1 ] 2 3 ]", "[0 1][2 3]", 0},
          {"a lost end and start", "[:1 0:1 1:1 2:2 3:2", "[0 1][2 3]", 0},
          {"an end overtakes into a gap", "[ 0 2 ] 1", "[0 1 2]", 0},
          {"an end overtakes, by the series counter", "[3:1 0:1 ]:1 1:1 2:1", "[0 1 2]", 0},
          {"an end overtakes, by the message counter", "[#0 0#1 ]#3 1#2 2#5", "[0 1][2]", 0},
          {"an end overtakes by another socket", "[ 0 ] 1@1", "[0 1]", 0},
          {"a frame overtakes its start", "0:1@1 [3:1 1:1 ]:1", "[0 1]", 1},
          {"every socket has the start", "[ 0 [@1 1@1 ] ]@1", "[0 1]", 0},
          {"a straggler after the next start", "[:1 0:1 [:2 1:1 ]:1 0:2 1:2", "[0 1][0 1]", 0},
          {"a straggler of an unknown series", "[:2 7:1 0:2", "[7][0]", 0},
          {"a straggler inside the next series", "[:2 0:2 7:1 ]:1 1:2 ]:2", "[0 1][7]", 0},
          {"a straggler that is frame 0", "[:1 [:2 0:2 0:1 1:2 ]:2", "[0 1][0]", 0},
          {"a straggler, and no end", "[:2 0:2 7:1 [:3 0:3", "[0][7][0]", 0},
          {"a sender that restarts", "[:7 0:7 1:7 [:1 0:1", "[0 1][0]", 0},
          {"a restart with the same counter", "[:1 0:1 1:1 [:1 0:1", "[0 1][0]", 0},
          {"a restart with a lost start", "[:7 0:7 0:1 1:1", "[0][0 1]", 0},
          {"a restart with lost first frames", "[:7 0:7 2:1 3:1 ... 4:1 ... 5:1", "[0][2 3 4 5]", 0},
          {"joined mid-series, and a restart with lost first frames", "0:7 2:1 3:1 ... 4:1", "[0][2 3 4]", 0},
          {"joined mid-series, and a message counter reset", "5:1#6 ]#9 [#0 0#1", "[5][0]", 0},
          {"the end_series command", "[4 0 1 ! ! 2 3 ]", "[0 1][2 3]", 0},
      }));
  CAPTURE(description, script);
  ScriptedStream stream;
  stream.run_script(script);
  stream.sequencer.finish();
  CHECK(stream.trace == trace);
  CHECK(stream.sequencer.get_counters().missing_count == missing_count);
}

TEST_CASE("frames are buffered only behind a gap, and only until the timeout", "[series]") {
  ScriptedStream stream;
  CHECK(stream.run_script("0 1 3") == "[0 1");
  CHECK(stream.sequencer.get_deadline() == stream.now + SeriesRules{}.reorder_timeout);
  CHECK(stream.run_script("... 4 5") == "[0 1 3 4 5");
  CHECK(stream.missing_count_history == std::vector<std::uint64_t>{0, 0, 0, 1, 1, 1});
  CHECK(!stream.sequencer.get_deadline());
  CHECK(ScriptedStream().run_script("7 ... 8 9") == "[7 8 9");
  CHECK(ScriptedStream().run_script("[ 0 ] ...") == "[0]");
  CHECK(ScriptedStream().run_script("[1 0 ]") == "[0]");
  CHECK(ScriptedStream().run_script("[:2 0:2 7:1 ...") == "[0][7");
}

TEST_CASE("the reorder buffer is bounded in frames and in bytes", "[series]") {
  CHECK(ScriptedStream({.reorder_frame_count = 2}).run_script("0 2 3") == "[0");
  CHECK(ScriptedStream({.reorder_frame_count = 2}).run_script("0 2 3 4") == "[0 2 3 4");
  CHECK(ScriptedStream({.reorder_bytes = estimate_memory_bytes(make_numbered_frame(0))}).run_script("0 2 3") ==
        "[0 2 3");
}

TEST_CASE("frames without numbers are numbered in arrival order", "[series]") {
  ScriptedStream stream;
  for (int count = 0; count < 3; ++count) stream.sequencer.push(Frame{.raw = make_numbered_frame(0).raw});
  CHECK(stream.trace == "[0 1 2");
}

TEST_CASE("kinds follow a pattern by number, or an operator command", "[series]") {
  const std::vector<KindRun> pattern{{FrameKind::dark, 2}, {FrameKind::flat, 1}, {FrameKind::sample, 1}};
  CHECK(ScriptedStream({.pattern = pattern}).run_script("[ 1 2 3 4 ...") == "[d1 f2 3 4");
  CHECK(ScriptedStream({.pattern = pattern, .repeats_pattern = true}).run_script("10 11 12 13 14 ...") ==
        "[d10 d11 f12 13 d14");

  ScriptedStream stream;
  stream.run_script("0");
  stream.sequencer.override_next_kinds({FrameKind::flat, 2});
  stream.sequencer.set_next_series_name("next");
  CHECK(stream.run_script("1 d2 3 4 ! 5 ! 6 ...") == "[0 f1 d2 f3 4][5][6");
  CHECK(std::get<SeriesStart>(stream.events.at(7)).name == "next");
  CHECK(std::get<SeriesStart>(stream.events.at(10)).name.empty());
}

TEST_CASE("without the start of the series, a pattern applies only if the pixels confirm it", "[series]") {
  using enum FrameKind;
  using Pattern = std::vector<KindRun>;
  const Pattern usual{{dark, 2}, {flat, 2}};
  const auto [description, pattern, script, trace] =
      GENERATE_COPY(table<std::string, Pattern, std::string, std::string>({
          {"darks and flats", usual, "5=10 6=10 ~ 7=900 8=900 9=500", "[d5 d6 f7 f8 9"},
          {"only samples", usual, "5=500 ~ 6=500 7=501 8=500", "[5 6 7 8"},
          {"joined among the darks", usual, "5=10 ~ 6=900 7=900 8=500", "[5 6 7 8"},
          {"undecided", usual, "5=10 6=10 ~", "["},
          {"the timeout", usual, "5=10 6=10 ... 7=900", "[5 6 7"},
          {"the end of the series", usual, "5=10 6=10 !", "[5 6]"},
          {"frame 0 was seen", usual, "0=500 1=500 2=500", "[d0 d1 f2"},
          {"the start was seen", usual, "[ 1=500 2=500 ~", "[d1 f2"},
          {"a lost start and frame 0", usual, "1:1=10 2:1=900 ~", "[d1 f2"},
          {"a constant number", usual, "7=10 7=10 7=900 7=900 7=500 ~", "[d7 d7 f7 f7 7"},
          {"a wrap", usual, "65535=10 0=10 1=900 ~", "[d65535 d65536 f65537"},
          {"only darks", {{dark, 1}}, "5=10 6=500 ~", "[d5 6"},
          {"only flats", {{flat, 1}}, "5=900 6=500 ~", "[f5 6"},
          {"only flats, on samples", {{flat, 1}}, "5=500 6=500 ~", "[5 6"},
          {"samples first", {{sample, 1}, {flat, 1}, {dark, 1}}, "5=500 6=900 ~", "[5"},
          {"skipped frames", {{flat, 1}, {skip, 1}, {dark, 1}}, "5=900 6=300 7=10 ~", "[f5 s6 d7"},
      }));
  CAPTURE(description, script);
  CHECK(ScriptedStream({.pattern = pattern}).run_script(script) == trace);
}

TEST_CASE("a moving sample does not confirm a pattern", "[series]") {
  ScriptedStream stream({.pattern = {{FrameKind::dark, 1}, {FrameKind::flat, 1}}});
  for (const int number : {5, 6}) {
    std::vector<std::uint16_t> pixels(512, 500);
    std::fill_n(pixels.begin() + (number == 5 ? 0 : 256), 256, 900);
    stream.sequencer.push(Frame{.raw = make_raw_frame(PixelType::uint16, {32, 16}, pixels), .number = number});
  }
  CHECK(stream.run_script("~") == "[5 6");
}

TEST_CASE("the frames held to verify a pattern are bounded in bytes", "[series]") {
  const std::size_t frame_bytes = estimate_memory_bytes(make_numbered_frame(0));
  ScriptedStream stream(
      {.reorder_bytes = frame_bytes * 5 / 2, .pattern = {{FrameKind::dark, 4}, {FrameKind::flat, 1}}});
  CHECK(stream.run_script("5=10 6=10 7=10 8=10") == "[5 6");
  CHECK(stream.run_script("9=900") == "[5 6 d7 d8 f9");
}

TEST_CASE("a repeated number waits for an end message on another socket", "[series]") {
  ScriptedStream stream;
  stream.run_script("[ 0");
  Frame frame = make_numbered_frame(0);
  frame.origin = {.socket_index = 1, .has_series_delimiters = true};
  CHECK(stream.sequencer.get_priority(frame).should_wait());
}

TEST_CASE("a split series keeps the sender's mask, unless the shape changes", "[series]") {
  ScriptedStream stream;
  const auto mask = std::make_shared<const Image>(make_filled_image({2, 3}, 0));
  stream.sequencer.push(SeriesStart{.mask = mask, .acquisition = {.exposure_s = 2}, .origin = {.series_id = 1}});
  CHECK(stream.run_script("0:1 ! 1:1 w2:1 ...") == "[0][1][2");
  CHECK(std::get<SeriesStart>(stream.events.at(3)).mask == mask);
  CHECK(std::get<Frame>(stream.events.at(4)).acquisition.exposure_s == 2);
  CHECK(!std::get<SeriesStart>(stream.events.at(6)).mask);
}

TEST_CASE("a changing angle marks the frames as rotating, including the first", "[series]") {
  const auto get_rotation_flags = [](const std::vector<double>& angles, std::optional<AngleSweep> sweep = {}) {
    ScriptedStream stream;
    stream.sequencer.push(SeriesStart{.sweep = sweep});
    for (std::size_t number = 0; number < angles.size(); ++number) {
      Frame frame = make_numbered_frame(static_cast<int>(number));
      if (!sweep) frame.acquisition.angle_deg = angles[number];
      stream.sequencer.push(frame);
    }
    stream.run_script("...");
    std::string flags;
    for (const Event& event : std::span(stream.events).subspan(1)) {
      flags += std::get<Frame>(event).is_rotating ? 'r' : '-';
      CHECK(std::get<Frame>(event).acquisition.angle_deg == angles[flags.size() - 1]);
    }
    return flags;
  };
  CHECK(get_rotation_flags({0, 0.5, 1}) == "rrr");
  CHECK(get_rotation_flags({0, 0.003, 359.998}) == "---");
  CHECK(get_rotation_flags({5, 5, 6, 5}) == "--rr");
  CHECK(get_rotation_flags({5}) == "-");
  CHECK(get_rotation_flags({10, 12}, AngleSweep{10, 2}) == "rr");
}

TEST_CASE("an ignored sweep gives no angle and no rotation", "[series]") {
  ScriptedStream stream({.ignores_angles = true});
  stream.sequencer.push(SeriesStart{.sweep = AngleSweep{10, 2}});
  REQUIRE(stream.run_script("0 1") == "[0 1");
  const auto& frame = std::get<Frame>(stream.events.back());
  CHECK((!frame.is_rotating && !frame.acquisition.angle_deg));
}

// Whether a number recurs only as a repeat of the previous or the highest one.
bool has_only_repeats(const std::map<std::int64_t, std::int64_t>& numbers_by_arrival) {
  std::set<std::int64_t> seen;
  std::int64_t previous = 0;
  for (const std::int64_t number : numbers_by_arrival | std::views::values) {
    if (!seen.insert(number).second && number != previous && number != *seen.rbegin()) return false;
    previous = number;
  }
  return true;
}

TEST_CASE("for random input, every frame is emitted once, inside a series", "[series]") {
  std::mt19937 random(GENERATE(range(0, 200)));
  const auto pick_random = [&](std::initializer_list<std::string> tokens) {
    return std::data(tokens)[random() % tokens.size()];
  };
  std::vector<KindRun> pattern;
  if (GENERATE(false, true)) pattern = {{FrameKind::dark, 2}, {FrameKind::flat, 1}};
  ScriptedStream stream({.reorder_frame_count = 4, .pattern = pattern});
  long frame_count = 0;
  for (int step = 0; step < 200; ++step) {
    const bool is_frame = random() % 4 != 0;
    const std::string origin = pick_random({"", ":1", ":2", "#3", "#9"}) + pick_random({"", "@1"});
    frame_count += is_frame ? 1 : 0;
    stream.run_script(is_frame ? pick_random({"", "", "", "", "d", "f", "w"}) + std::to_string(random() % 12) + origin
                               : pick_random({"[" + origin, "[3" + origin, "]" + origin, "...", "~", "!"}));
  }
  stream.sequencer.finish();

  std::optional<std::map<std::int64_t, std::int64_t>> samples;
  std::int64_t missing_count = 0;
  bool is_valid = true;
  for (const Event& event : stream.events) {
    is_valid = is_valid && samples.has_value() != std::holds_alternative<SeriesStart>(event);
    if (const auto* frame = std::get_if<Frame>(&event)) {
      --frame_count;
      if (is_valid && frame->kind == FrameKind::sample)
        is_valid = samples->emplace(get_arrival_index(*frame), *frame->number).second;
    } else if (const auto* end = std::get_if<SeriesEnd>(&event)) {
      is_valid = is_valid && end->missing_count >= 0 && has_only_repeats(*samples);
      missing_count += end->missing_count;
      samples.reset();
    } else {
      samples.emplace();
    }
  }
  CAPTURE(stream.trace);
  CHECK((is_valid && frame_count == 0 && !samples));
  CHECK(stream.sequencer.get_counters().missing_count >= static_cast<std::uint64_t>(missing_count));
}

TEST_CASE("frames shuffled within the reorder window are emitted in order", "[series]") {
  std::mt19937 random(GENERATE(range(0, 5)));
  std::vector<int> numbers(2000);
  std::ranges::iota(numbers, random() % 2 * 375);
  std::string expected = "[";
  for (const int number : numbers) append_to_trace(expected, make_numbered_frame(number));
  for (auto block = numbers.begin(); block != numbers.end(); block += 100) std::shuffle(block, block + 100, random);
  ScriptedStream stream;
  for (const int number : numbers) stream.sequencer.push(make_numbered_frame(number));
  CHECK(stream.trace == expected);
}

// Returns ascending numbers from `first`, with gaps and repeats.
std::vector<std::int64_t> make_counter_values(std::mt19937& random, std::int64_t first) {
  std::vector<std::int64_t> numbers{first};
  while (numbers.size() < 400) {
    const auto choice = random() % 20;
    const auto step = choice == 0 ? 0 : choice == 1 ? 2 + random() % 10 : 1;
    numbers.push_back(numbers.back() + static_cast<std::int64_t>(step));
  }
  return numbers;
}

// Shuffles blocks of 10 distinct numbers, except the first block. Repeats stay adjacent.
std::vector<std::int64_t> shuffle_locally(std::mt19937& random, const std::vector<std::int64_t>& numbers) {
  auto runs = numbers | std::views::chunk_by(std::equal_to()) | std::ranges::to<std::vector>();
  for (const auto block : runs | std::views::chunk(10) | std::views::drop(1)) std::ranges::shuffle(block, random);
  return runs | std::views::join | std::ranges::to<std::vector>();
}

TEST_CASE("counters with wraps, gaps, repeats, reordering and pauses give one series per acquisition", "[series]") {
  const int seed = GENERATE(range(0, 100));
  std::mt19937 random(seed);
  const std::int64_t modulus = std::int64_t{1} << (seed % 2 == 0 ? 16 : 32);
  const std::int64_t min_value = seed % 4 < 2 ? 0 : -modulus / 2;
  const auto wrap_number = [&](std::int64_t number) { return (number - min_value) % modulus + min_value; };
  const auto first_series = make_counter_values(random, min_value + modulus - 1 - std::int64_t(random() % 300));
  // The counter is reset to a value that it had after the wrap, or to one that it never had.
  const auto second_series =
      make_counter_values(random, seed % 3 == 0 ? wrap_number(first_series[350]) : first_series.front() - 1000);
  CAPTURE(seed, first_series.front(), second_series.front());

  ScriptedStream stream;
  std::vector<std::int64_t> sent_numbers;
  std::string expected;
  std::uint64_t missing_count = 0;
  for (const auto& numbers : {first_series, second_series}) {
    for (const std::int64_t number : shuffle_locally(random, numbers)) {
      sent_numbers.push_back(wrap_number(number));
      stream.run_script(std::to_string(sent_numbers.back()));
    }
    stream.run_script("~");
    expected += '[';
    for (const std::int64_t number : numbers) append_to_trace(expected, Frame{.number = number});
    expected += ']';
    missing_count += numbers.back() - numbers.front() + 1 - std::set(numbers.begin(), numbers.end()).size();
  }
  stream.sequencer.finish();
  CHECK(stream.trace == expected);
  CHECK(stream.sequencer.get_counters().missing_count == missing_count);
  CHECK(std::ranges::all_of(stream.events, [&](const Event& event) {
    const auto* frame = std::get_if<Frame>(&event);
    if (!frame) return true;
    const auto recorded = frame->metadata.find("frame");
    return sent_numbers.at(get_arrival_index(*frame)) ==
           (recorded == frame->metadata.end() ? *frame->number : std::get<std::int64_t>(recorded->second));
  }));
}

}  // namespace
}  // namespace driftd
