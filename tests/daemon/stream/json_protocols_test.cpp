#include <cmath>

#include "daemon/codecs/bitshuffle_lz4.hpp"
#include "daemon/stream/encode.hpp"
#include "daemon/stream/metadata_mapping.hpp"
#include "tests/daemon/stream/samples.hpp"

namespace driftd {
namespace {

// `keys` override the default header keys.
Message make_array_with_keys(const std::string& keys, const MessagePart& pixels = make_six_pixels()) {
  return {make_text_part(R"({"htype": "array-1.0", "shape": [2, 3], "type": "uint16", "frame": 7, )" + keys + "}"),
          pixels};
}

TEST_CASE("each JSON header format yields the correct axis order", "[stream]") {
  const std::string header =
      GENERATE(R"({"htype": "array-1.0", "shape": [2, 3], "type": "uint16"})",
               R"({"htype": "array-1.0", "shape": [1, 2, 3], "type": "uint16"})",
               R"({"htype": "raw-1.0", "shape": [2.0, 3], "type": "uint16"})",
               R"({"htype": "chunk-1.0", "shape": [3, 2], "type": "uint16"})",
               R"({"htype": ["array-1.0"], "shape": [2, 3], "type": "uint16"})",
               R"({"htype": ["array-1.0"], "shape": [3, 2], "type": "uint16", "ndattr": {}})",
               R"({"htype": ["chunk-1.0"], "shape": [3, 2], "type": "uint16", "ndattr": {}})",
               R"({"htype": "array-1.0", "shape": [2, 3], "type": "uint16", "encoding": "", "ndattr": {"a": 1}})",
               R"({"htype": "image", "shape": [2, 3], "type": "uint16", "compression": "none"})",
               R"({"shape": [2, 3], "image_attributes": {"scan_index": 2}})", R"({"dtype": "<u2", "shape": [2, 3]})",
               R"({"jsonversion": 4, "data": 1, "bitmode": 16, "shape": [3, 2]})",
               "\xef\xbb\xbf{\"dtype\": \"uint16\",\r\n \"shape\": [2, 3]}\r\n");
  CAPTURE(header);
  const MessagePart pixels = make_six_pixels();
  const Frame frame = decode_single_frame({make_text_part(header), pixels});
  CHECK(frame.raw.shape == Shape{2, 3});
  CHECK(frame.raw.type == PixelType::uint16);
  CHECK(frame.raw.bytes.data() == pixels.bytes.data());
}

TEST_CASE("byte orders and rare pixel types are converted", "[stream]") {
  const auto convert_pixels = [](const std::string& keys, auto... pixels) {
    return get_float_pixels(decode_single_frame(
        make_array_with_keys(R"("shape": [1, 2], )" + keys, make_owning_part(std::vector{pixels...}))));
  };
  using Word = std::uint16_t;
  using Byte = std::uint8_t;
  CHECK(convert_pixels(R"("endianness": "big")", Word{0x100}, Word{1}) == std::vector<float>{1, 256});
  CHECK(convert_pixels(R"("endianess": "big")", Word{0x100}, Word{1}) == std::vector<float>{1, 256});
  CHECK(convert_pixels(R"("dtype": ">f4")", 0x803fU, 0xc0U) == std::vector<float>{1, -2});
  CHECK(convert_pixels(R"("dtype": "int64")", -5L, 1L << 40) == std::vector<float>{-5, 0x1p40});
  CHECK(convert_pixels(R"("dtype": ">u8")", 1UL << 56, 0UL) == std::vector<float>{1, 0});
  CHECK(convert_pixels(R"("type": "float16")", Word{0xc100}, Word{1}) == std::vector<float>{-2.5, 0x1p-24});
  CHECK(convert_pixels(R"("dtype": ">f2")", Word{0xc1}, Word{0x3c}) == std::vector<float>{-2.5, 1});
  CHECK(convert_pixels(R"("dtype": ">i8")", 0xffUL, 1UL << 56) == std::vector<float>{-0x1p56, 1});
  CHECK(convert_pixels(R"("type": "mono12p")", Byte{0x21}, Byte{0x43}, Byte{0x65}) == std::vector<float>{0x321, 0x654});
}

TEST_CASE("an invalid message is rejected with the reason", "[stream]") {
  const auto [message, expected_error] = GENERATE(table<Message, std::string>({
      {{make_text_part("")}, "not a JSON object"},
      {{make_text_part("not\njson"), make_six_pixels()}, "'not\\x0ajson'"},
      {{make_text_part("[1, 2]"), make_six_pixels()}, "not a JSON object"},
      {{make_text_part(R"({"htype": "array-1.0", "shape": [2, 3], "type": "uint16", "fr)"), make_six_pixels()},
       "not a JSON"},
      {{make_text_part("{\"a\":" + std::string(100000, '['))}, "nested"},
      {{make_array_with_keys(R"("a": 1)").front()}, "not followed by a pixel data part"},
      {make_array_with_keys(R"("shape": [2, 4])"), "need 16 bytes"},
      {make_array_with_keys(R"("shape": [2, 2])"), "need 8 bytes"},
      {make_array_with_keys(R"("shape": [-2, -3])"), "[-2, -3]"},
      {make_array_with_keys(R"("shape": [2147483648, 2147483648])"), "two dimensions of 1 to 32768"},
      {make_array_with_keys(R"("shape": [2, 3, 3])"), "two dimensions"},
      {make_array_with_keys(R"("shape": "2x3")"), "not a list"},
      {make_array_with_keys(R"("shape": [16000, 16000], "encoding": "lz4")"), "12 compressed"},
      {make_array_with_keys(R"("type": "complex64")"), "'complex64'"},
      {make_array_with_keys(R"("frame": "one")"), "'frame' is 'one'"},
      {make_array_with_keys(R"("frame": 1e30)"), "not an integer"},
      {make_array_with_keys(R"("encoding": "jpeg")"), "expected none, lz4 or bslz4"},
      {make_array_with_keys(R"("endianness": "middle")"), "byte order"},
      {make_array_with_keys(R"("htype": "array-9.0")"), "unknown htype"},
      {Message(2000, make_text_part("{}")), "1024 parts"},
  }));
  const DecodeResult result = decode_message(message, {});
  CHECK_THAT(result.error_message, ContainsSubstring(expected_error));
  CHECK(result.events.empty());
}

TEST_CASE("an attribute that is not valid JSON does not reject the frame", "[stream]") {
  const Frame python = decode_single_frame(
      make_array_with_keys("\"a\": NaN, \"b\": -Infinity, \"unit\": \"\xb5m\", \"c\": \"x\\\"\xc2\xb5\""));
  CHECK(python.metadata == Metadata{{"unit", "\xc2\xb5m"}, {"c", "x\"\xc2\xb5"}});

  const Frame epics = decode_single_frame(
      make_array_with_keys("\"ndattr\":{\"path\":\"C:\\scans\\\",\"note\":\"a \"b\" c\",\"ImageKey\":\x02}"));
  CHECK(epics.kind == FrameKind::dark);
  CHECK(std::get<std::string>(epics.metadata.at("ndattr.path")) == "C:\\scans\\");
  CHECK(std::get<std::string>(epics.metadata.at("ndattr.note")) == "a \"b\" c");
}

TEST_CASE("any value of an areaDetector attribute keeps the frame and the other attributes", "[stream]") {
  const bool is_last = GENERATE(false, true);
  const auto decode_attribute = [&](const std::string& value) {
    CAPTURE(value, is_last);
    Frame frame = decode_single_frame(make_array_with_keys(
        R"("timeStamp":-nan(ind), "ndattr":{)" +
        (is_last ? R"("ImageKey":2,"a":)" + value : R"("a":)" + value + R"(,"ImageKey":2)") + "}"));
    CHECK(frame.kind == FrameKind::dark);
    frame.metadata.erase("ndattr.ImageKey");
    return frame.metadata;
  };
  for (const char* number : {"-nan(ind)", "nan(snan)", "-1.#IND", "1.#QNAN", "+inf"})
    CHECK(decode_attribute(number).empty());
  for (const char* text : {R"(3", thin)", R"("a", "b",)", R"(,)", R"(})", R"(a":b"})", R"({"k": "v"})", "a\nb"})
    CHECK(decode_attribute('"' + std::string(text) + '"') == Metadata{{"ndattr.a", text}});
  for (const char character : {'"', ',', '{', '}', '[', ':', ' ', '\\', '\0'})
    CHECK(decode_attribute(std::string(1, character)) == Metadata{{"ndattr.a", std::int64_t{character}}});
}

TEST_CASE("attributes that cannot be repaired keep the frame, with a warning", "[stream]") {
  const DecodeResult result = decode_message(make_array_with_keys(R"("ndattr":{"ImageKey":2,"a":"x","y":{{"})"), {});
  CHECK(std::get<Frame>(result.events.at(0).event).kind == FrameKind::dark);
  CHECK_THAT(result.warning, ContainsSubstring("ndattr is not valid JSON"));
}

TEST_CASE("the maximum of uint32 is invalid in every protocol, and that of uint16 is a count", "[stream]") {
  const std::string keys = GENERATE(R"("htype": "image")", R"("htype": "array-1.0")", R"("endianness": "big")");
  const auto decode_maximum = [&](const std::string& type, std::size_t byte_count) {
    return get_float_pixels(decode_single_frame(make_array_with_keys(
        keys + R"(, "shape": [1, 1], "type": )" + type, make_text_part(std::string(byte_count, '\xff')))))[0];
  };
  CHECK(std::isnan(decode_maximum(R"("uint32")", 4)));
  CHECK(decode_maximum(R"("uint16")", 2) == 65535);
}

TEST_CASE("unconverted data of gain-switching detectors are rejected by name", "[stream]") {
  const auto decode_sls_error = [](const std::string& keys) {
    return decode_message({make_text_part(R"({"jsonversion": 4, "bitmode": 16, "shape": [3, 2], )" + keys + "}"),
                           make_six_pixels()},
                          {})
        .error_message;
  };
  CHECK_THAT(decode_sls_error(R"("detType": 3)"), ContainsSubstring("unconverted JUNGFRAU"));
  CHECK_THAT(decode_sls_error(R"("detType": 7)"), ContainsSubstring("unconverted GOTTHARD2"));
  CHECK(decode_sls_error(R"("detType": 1)").empty());
  CHECK(decode_sls_error(R"("detType": 3, "bitmode": 32, "shape": [3, 1])").empty());

  const std::string keys = R"("pulse_id": 1, "detector_name": "JF01T03V01")";
  const MessagePart raw_pixels = make_owning_part(std::vector<std::uint16_t>{1, 2, 3, 4, 5, 0x4006});
  CHECK_THAT(decode_message(make_array_with_keys(keys, raw_pixels), {}).error_message,
             ContainsSubstring("unconverted JUNGFRAU"));
  CHECK(decode_message(make_array_with_keys(keys), {}).events.size() == 1);
  CHECK(decode_message(make_array_with_keys(R"("pulse_id": 1)", raw_pixels), {}).events.size() == 1);
}

TEST_CASE("one port of an sls detector with several is rejected unless it is selected", "[stream]") {
  const Message message{
      make_text_part(
          R"({"jsonversion": 4, "bitmode": 16, "shape": [3, 2], "detshape": [2, 2], "row": 1, "column": 0})"),
      make_six_pixels()};
  CHECK_THAT(decode_message(message, {}).error_message,
             ContainsSubstring("4 ports") && ContainsSubstring("input.channel to 2"));
  CHECK(decode_message(message, {.channel = "0"}).events.empty());
  CHECK(decode_single_frame(message, {.channel = "2"}).raw.shape == Shape{2, 3});
}

TEST_CASE("STINS modules are rotated and assembled, with invalid gaps", "[stream]") {
  const auto make_message = [](const std::string& keys) {
    Message message{make_text_part(R"({"htype": "image", "shape": [4, 2, 3], "type": "uint8", "full_shape": [5, 6],
        "x": [0, 4, 3, 0], "y": [0, 0, 3, 2], "rotation": [0, 90, 180, 270])" +
                                   keys + "}")};
    for (const char* pixels : {"abcdef", "ghijkl", "mnopqr", "stuvwx"}) message.push_back(make_text_part(pixels));
    return message;
  };
  const auto format_pixels = [](const Frame& frame) {
    std::string text;
    for (const float pixel : get_float_pixels(frame)) text += std::isnan(pixel) ? '.' : static_cast<char>(pixel);
    return text;
  };
  CHECK(std::get<Frame>(decode_message(make_message(""), {}).events.at(0).event).raw.shape == Shape{5, 6});
  CHECK(format_pixels(decode_single_frame(make_message(""))) ==
        "abc.jg"
        "def.kh"
        "ux..li"
        "tw.rqp"
        "sv.onm");
  CHECK(format_pixels(decode_single_frame(make_message(""), {.channel = "1"})) == "ghijkl");

  const auto get_error = [&](const std::string& keys) { return decode_message(make_message(keys), {}).error_message; };
  CHECK_THAT(get_error(R"(, "x": [0, 5])"), ContainsSubstring("cannot assemble module 1"));
  CHECK_THAT(get_error(R"(, "y": [-1])"), ContainsSubstring("cannot assemble module 0"));
  CHECK_THAT(get_error(R"(, "rotation": [45])"), ContainsSubstring("multiple of 90"));
  CHECK_THAT(get_error(R"(, "x": [0, 0, 0, 0, 0])"), ContainsSubstring("4 items"));
  CHECK_THAT(get_error(R"(, "full_shape": [9000, 9000])"), ContainsSubstring("times the area"));
  Message truncated = make_message("");
  truncated.back() = make_text_part("s");
  CHECK_THAT(decode_message(truncated, {}).error_message, ContainsSubstring("need 6 bytes"));
}

TEST_CASE("an oversized header is truncated, and still describes its frame", "[stream]") {
  std::string header = R"({"text": ")" + std::string(100000, 'x') + R"(", "many": {"0": 0)";
  for (int key = 1; key < 10000; ++key) header += ", \"" + std::to_string(key) + "\": 0";
  const Frame frame =
      decode_single_frame({make_text_part(header + R"(}, "shape": [2, 3], "dtype": "uint16"})"), make_six_pixels()});
  CHECK(frame.metadata.size() == 2049);
  CHECK(std::get<std::string>(frame.metadata.at("text")).size() == 4096);
}

TEST_CASE("darks and flats are recognised in each convention", "[stream]") {
  using enum FrameKind;
  const auto [preset, keys, kind] = GENERATE(table<KindPreset, std::string, FrameKind>({
      {KindPreset::automatic, R"("image_key": 0)", sample},
      {KindPreset::automatic, R"("image_key": 1)", flat},
      {KindPreset::automatic, R"("image_key": 2.0)", dark},
      {KindPreset::automatic, R"("image_key": "3")", skip},
      {KindPreset::automatic, R"("image_attributes": {"scan_index": 0})", dark},
      {KindPreset::automatic, R"("ndattr": {"FrameType": "FlatField"})", flat},
      {KindPreset::automatic, R"("ndattr": {"SaveDest": "/exchange/data_dark"})", dark},
      {KindPreset::automatic, R"("ndattr": {"FrameType": 1})", sample},
      {KindPreset::tomoscan, R"("ndattr": {"FrameType": 1})", flat},
      {KindPreset::areadetector, R"("ndattr": {"FrameType": 1})", dark},
      {KindPreset::none, R"("image_key": 1)", sample},
  }));
  CAPTURE(keys);
  CHECK(decode_single_frame(make_array_with_keys(keys), {.kinds = get_kind_markers(preset)}).kind == kind);
}

TEST_CASE("a frame with an unknown kind code is kept, with a warning", "[stream]") {
  const DecodeResult result = decode_message(make_array_with_keys(R"("image_key": 9)"), {});
  CHECK(result.events.size() == 1);
  CHECK_THAT(result.warning, ContainsSubstring("'image_key' is '9'"));
}

TEST_CASE("acquisition metadata is found under default or configured keys", "[stream]") {
  const Message message = make_array_with_keys(
      R"("timeStamp": 5.5, "mono": {"theta": 3}, "ndattr": {"AcquireTime": 0.1, "Angle": "12.5", "Rot": 7, "I0": "Undefined"})");
  const Frame frame = decode_single_frame(message);
  CHECK(
      (frame.acquisition.time_s == 5.5 && frame.acquisition.exposure_s == 0.1 && frame.acquisition.angle_deg == 12.5));
  CHECK(!frame.acquisition.monitor);
  CHECK(std::get<std::int64_t>(frame.metadata.at("mono.theta")) == 3);
  CHECK(decode_single_frame(message, {.keys = {{"angle_deg", "Rot"}}}).acquisition.angle_deg == 7);
  CHECK(!decode_single_frame(message, {.keys = {{"angle_deg", "none"}}}).acquisition.angle_deg);
  CHECK(!decode_single_frame(make_array_with_keys(R"("mono": {"theta": 3})")).acquisition.angle_deg);
}

TEST_CASE("SampleRotary is an angle, and energy is in keV or eV by its magnitude", "[stream]") {
  const auto get_acquisition = [](const std::string& keys, const DecodeSettings& settings = {}) {
    return decode_single_frame(make_array_with_keys(keys), settings).acquisition;
  };
  CHECK(get_acquisition(R"("ndattr": {"SampleRotary": 30})").angle_deg == 30);
  CHECK(get_acquisition(R"("energy": 708)").energy_ev == 708);
  CHECK(get_acquisition(R"("ndattr": {"Energy": 8.5})").energy_ev == 8500);
  CHECK(get_acquisition(R"("energy": 8.5, "photon_energy": 9000)").energy_ev == 9000);
  CHECK(get_acquisition(R"("energy": 60)", {.keys = {{"energy_ev", "energy"}}}).energy_ev == 60);
  CHECK(!get_acquisition(R"("energy": 0)").energy_ev);
}

TEST_CASE("areaDetector's padded and headerless compression is read", "[stream]") {
  const Frame sent = make_numbered_frame(1, FrameKind::sample, {40, 100});
  const bool is_shuffled = GENERATE(false, true);
  std::vector<std::byte> data = is_shuffled ? compress_bitshuffle_lz4(sent.raw.bytes, 2) : compress_lz4(sent.raw.bytes);
  data.erase(data.begin(), data.begin() + (is_shuffled ? 12 : 16));
  if (GENERATE(false, true)) data.resize(sent.raw.bytes.size(), std::byte{0xab});
  const std::string keys = R"("shape": [40, 100], "ndattr": {}, "encoding": )";
  CHECK(has_same_pixels(
      decode_single_frame(make_array_with_keys(keys + (is_shuffled ? "\"bslz4\"" : "\"lz4\""), make_owning_part(data)))
          .raw,
      sent.raw));
}

TEST_CASE("a STINS channel is chosen by name or index", "[stream]") {
  const Message message{make_text_part(R"({"htype": "image", "shape": [2, 1, 1], "type": "uint8"})"),
                        make_text_part("a"), make_text_part("b")};
  CHECK(get_float_pixels(decode_single_frame(message))[0] == 'a');
  CHECK(get_float_pixels(decode_single_frame(message, {.channel = "1"}))[0] == 'b');
  CHECK(get_float_pixels(decode_single_frame(message, {.channel = "threshold_2"}))[0] == 'b');
  CHECK_THAT(decode_message(message, {.channel = "5"}).error_message, ContainsSubstring("'threshold_1' 'threshold_2'"));
}

TEST_CASE("sls frames are flipped, lost packets are invalid, and a marker ends the series", "[stream]") {
  const Frame frame = decode_single_frame(
      {make_text_part(R"({"jsonversion": 5, "data": 1, "bitmode": 8, "shape": [2, 2], "fname": "run",
      "frameIndex": 4, "flipRows": 1, "completeImage": 0, "expLength": 100, "addJsonHeader": {"image_key": "1"}})"),
       make_text_part("\x01\x02\x03\xff")});
  const std::vector<float> pixels = get_float_pixels(frame);
  CHECK((pixels[0] == 3 && std::isnan(pixels[1]) && pixels[2] == 1 && pixels[3] == 2));
  CHECK((frame.number == 4 && frame.kind == FrameKind::flat && frame.origin.series_name == "run"));
  CHECK(*frame.acquisition.exposure_s == Approx(1e-5));
  CHECK(format_event(decode_message({make_text_part(R"({"jsonversion": 5, "data": 0})")}, {}).events.at(0).event) ==
        "]");
}

TEST_CASE("encoding round-trips with a detected or configured protocol", "[stream]") {
  const WireFormat format{GENERATE(from_range(sendable_protocols)),
                          GENERATE(Codec::none, Codec::lz4, Codec::bitshuffle_lz4)};
  const DecodeSettings settings{.protocol = GENERATE(false, true) ? format.protocol : Protocol::automatic};
  Frame sent = make_numbered_frame(12, FrameKind::flat, {67, 131});
  sent.acquisition = {.exposure_s = 0.25, .energy_ev = 8354, .angle_deg = -3};
  const Frame frame = decode_single_frame(encode_event(sent, format), settings);
  CHECK(has_same_pixels(frame.raw, sent.raw));
  CHECK((frame.number == 12 && frame.kind == FrameKind::flat));
  CHECK((frame.acquisition.exposure_s == 0.25 && frame.acquisition.energy_ev == 8354 &&
         frame.acquisition.angle_deg == -3));
  if (format.protocol == Protocol::array) return;
  CHECK(
      std::get<SeriesStart>(decode_message(encode_event(SeriesStart{.name = "a"}, format), settings).events.at(0).event)
          .name == "a");
  CHECK(format_event(decode_message(encode_event(SeriesEnd{}, format), settings).events.at(0).event) == "]");
}

}  // namespace
}  // namespace driftd
