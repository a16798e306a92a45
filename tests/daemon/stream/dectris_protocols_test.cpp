#include <cmath>

#include "daemon/codecs/bitshuffle_lz4.hpp"
#include "daemon/stream/cbor.hpp"
#include "daemon/stream/encode.hpp"
#include "tests/daemon/stream/samples.hpp"

namespace driftd {
namespace {

CborWriter& write_two_pixels(CborWriter& writer, int tag, std::string bytes) {
  return writer.write_tag(40)
      .begin_array(2)
      .begin_array(2)
      .write_integer(1)
      .write_integer(2)
      .write_tag(tag)
      .write_bytes(make_text_part(std::move(bytes)).bytes);
}

MessagePart make_two_channel_image() {
  CborWriter writer;
  writer.begin_map(5)
      .write_text("type")
      .write_text("image")
      .write_text("image_id")
      .write_integer(3)
      .write_text("series_id")
      .write_integer(9);
  writer.write_text("real_time").begin_array(2).write_integer(5).write_integer(50).write_text("data").begin_map(2);
  write_two_pixels(writer.write_text("threshold_1"), 64, "\x07\xff");
  write_two_pixels(writer.write_text("difference"), 65, "\x01\x02\x03\x04");
  return std::move(writer).finish();
}

Message make_simplon_start(const MessagePart& mask) {
  return {
      make_text_part(R"({"header_detail": "all", "htype": "dheader-1.0", "series": 2})"),
      make_text_part(
          R"({"nimages": 3, "ntrigger": 2, "count_time": 0.5, "x_pixel_size": 7.5e-5, "omega_start": 10, "omega_increment": 2})"),
      make_text_part(R"({"htype": "dflatfield-1.0", "shape": [2, 1], "type": "float32"})"),
      make_owning_part(std::vector<float>{2, 2}),
      make_text_part(R"({"htype": "dpixelmask-1.0", "shape": [2, 1], "type": "uint32"})"),
      mask,
      make_text_part("a note, not JSON")};
}

TEST_CASE("a V2 image yields the selected channel, with the type's maximum value invalid", "[stream]") {
  const Frame first = decode_single_frame({make_two_channel_image()});
  CHECK((first.number == 3 && first.origin.series_id == 9 && first.acquisition.exposure_s == 0.1));
  CHECK((get_float_pixels(first)[0] == 7 && std::isnan(get_float_pixels(first)[1])));
  CHECK(get_float_pixels(decode_single_frame({make_two_channel_image()}, {.channel = "difference"})) ==
        std::vector<float>{0x102, 0x304});
  CHECK_THAT(decode_message({make_two_channel_image()}, {.channel = "x"}).error_message,
             ContainsSubstring("'threshold_1' 'difference'"));
}

TEST_CASE("a V2 start yields the channel's mask, the frame count and the angle sweep", "[stream]") {
  CborWriter writer;
  writer.write_tag(55799)
      .begin_map(5)
      .write_text("type")
      .write_text("start")
      .write_text("number_of_images")
      .write_integer(4);
  writer.write_text("channels").begin_array(2).write_text("b").write_text("a").write_text("pixel_mask").begin_map(2);
  write_two_pixels(write_two_pixels(writer.write_text("a"), 64, {1, 0}).write_text("b"), 64, {0, 8});
  writer.write_text("goniometer")
      .begin_map(1)
      .write_text("phi")
      .begin_map(2)
      .write_text("start")
      .write_integer(90)
      .write_text("increment")
      .write_integer(1);
  const auto start = std::get<SeriesStart>(decode_message({std::move(writer).finish()}, {}).events.at(0).event);
  CHECK(start.frame_count == 4);
  CHECK(start.mask->pixels == std::vector<float>{0, 8});
  CHECK((start.sweep->first_deg == 90 && start.sweep->step_deg == 1));
}

TEST_CASE("CBOR that is truncated, nested too deeply or declares an excessive size is rejected", "[stream]") {
  const MessagePart complete = make_two_channel_image();
  for (std::size_t length = 1; length < complete.bytes.size(); ++length) {
    CHECK_THAT(decode_message({{complete.bytes.first(length)}}, {}).error_message, ContainsSubstring("truncated"));
  }
  const std::string huge(8, '\xff');
  CHECK_THAT(decode_message({make_text_part("\xd9\xd9\xf7\xbb" + huge)}, {}).error_message,
             ContainsSubstring("truncated"));
  CHECK_THAT(decode_message({make_text_part("\xa1\x61x\x5b" + huge)}, {}).error_message,
             ContainsSubstring("truncated"));
  CHECK_THAT(decode_message({make_text_part("\xa1\x61x" + std::string(100000, '\x81'))}, {}).error_message,
             ContainsSubstring("nested"));
}

TEST_CASE("a V1 header yields the mask, frame count and acquisition metadata, and its flatfield is ignored",
          "[stream]") {
  const auto start = std::get<SeriesStart>(
      decode_message(make_simplon_start(make_owning_part(std::vector{0U, 1U})), {}).events.at(0).event);
  CHECK((start.frame_count == 6 && start.acquisition.exposure_s == 0.5 && start.acquisition.pixel_width_m == 7.5e-5));
  CHECK((start.mask->shape == Shape{1, 2} && start.mask->pixels == std::vector<float>{0, 1}));
  CHECK(start.sweep->step_deg == 2);
  CHECK(std::get<std::string>(start.metadata.at("appendix")) == "a note, not JSON");
}

TEST_CASE("V1 times and exposures are in the unit of the detector's API version", "[stream]") {
  DecoderState state;
  const auto decode_start = [&](const std::string& config) {
    decode_message({make_text_part(R"({"htype": "dheader-1.0"})"), make_text_part(config)}, {}, state);
  };
  const auto decode_timing = [&](const std::string& keys) {
    const Message message{make_text_part(R"({"htype": "dimage-1.0"})"),
                          make_text_part(R"({"shape": [3, 2], "type": "uint16"})"), make_six_pixels(),
                          make_text_part(R"({"htype": "dconfig-1.0", )" + keys + "}")};
    return std::get<Frame>(decode_message(message, {}, state).events.at(0).event).acquisition;
  };
  const std::string timing_keys = R"("start_time": 3000000000, "real_time": 500000000)";

  SECTION("after a start message") {
    decode_start(R"({"software_version": "1.6.6"})");
    CHECK(decode_timing(timing_keys).time_s.value() == Approx(60));
    CHECK(decode_timing(timing_keys).exposure_s.value() == Approx(10));
    decode_start(R"({"software_version": "1.8.0"})");
    CHECK(decode_timing(timing_keys).time_s.value() == Approx(3));
    CHECK(decode_timing(R"("real_time": 499999999)").exposure_s.value() == Approx(0.5));
    CHECK(!decode_timing(R"("real_time": 0)").exposure_s);
  }
  SECTION("without a start message") {
    CHECK(decode_timing(timing_keys).exposure_s.value() == Approx(0.5));
    CHECK(decode_timing(R"("real_time": 50000001)").exposure_s.value() == Approx(1));
    CHECK(decode_timing(timing_keys).exposure_s.value() == Approx(10));
  }
}

TEST_CASE("an unreadable mask does not reject the start message", "[stream]") {
  const DecodeResult result = decode_message(make_simplon_start(make_text_part("dummy")), {});
  CHECK(!std::get<SeriesStart>(result.events.at(0).event).mask);
  CHECK_THAT(result.warning, ContainsSubstring("mask is not used"));
}

TEST_CASE("V1 encodings without bitshuffle are decoded", "[stream]") {
  const auto decoded = [](const std::string& encoding, const std::string& data) {
    const std::string description = R"({"htype": "dimage_d-1.0", "shape": [2, 1], "type": "uint16", "encoding": ")";
    return get_float_pixels(
        decode_single_frame({make_text_part(R"({"htype": "dimage-1.0", "frame": 0})"),
                             make_text_part(description + encoding + "\"}"), make_text_part(data)}));
  };
  CHECK(decoded("<", "\x01\x02\x03\x04") == std::vector<float>{0x201, 0x403});
  CHECK(decoded(">", "\x01\x02\x03\x04") == std::vector<float>{0x102, 0x304});
  CHECK(decoded("lz4<", "\x40\x01\x02\x03\x04") == std::vector<float>{0x201, 0x403});
}

TEST_CASE("bitshuffle is decoded with the element size that the message states", "[stream]") {
  const RawFrame raw = make_numbered_frame(0, FrameKind::sample, {8, 16}).raw;
  const MessagePart compressed = make_owning_part(compress_bitshuffle_lz4(raw.bytes, 4));
  const auto make_v1_message = [&](const std::string& bits) -> Message {
    return {make_text_part(R"({"htype": "dimage-1.0"})"),
            make_text_part(R"({"shape": [16, 8], "type": "uint16", "encoding": "bs)" + bits + R"(-lz4<"})"),
            compressed};
  };
  const auto make_v2_message = [&](int bytes) -> Message {
    CborWriter writer;
    writer.begin_map(2)
        .write_text("type")
        .write_text("image")
        .write_text("data")
        .begin_map(1)
        .write_text("a")
        .write_tag(40)
        .begin_array(2)
        .begin_array(2)
        .write_integer(8)
        .write_integer(16);
    writer.write_tag(69)
        .write_tag(cbor_compression_tag)
        .begin_array(3)
        .write_text("bslz4")
        .write_integer(bytes)
        .write_bytes(compressed.bytes);
    return {std::move(writer).finish()};
  };
  CHECK(has_same_pixels(decode_single_frame(make_v1_message("32")).raw, raw));
  CHECK(has_same_pixels(decode_single_frame(make_v2_message(4)).raw, raw));
  CHECK_THAT(decode_message(make_v1_message("24"), {}).error_message, ContainsSubstring("bs24"));
  CHECK_THAT(decode_message(make_v2_message(3), {}).error_message, ContainsSubstring("elements of 3 bytes"));
}

TEST_CASE("concatenated DECTRIS messages are all decoded", "[stream]") {
  const WireFormat format{GENERATE(Protocol::dectris_v1, Protocol::dectris_v2), Codec::bitshuffle_lz4};
  Message joined;
  for (const Event& event :
       std::vector<Event>{SeriesStart{}, make_numbered_frame(0), make_numbered_frame(1), SeriesEnd{}}) {
    for (const MessagePart& part : encode_event(event, format)) joined.push_back(part);
  }
  std::string trace;
  for (const DecodedEvent& decoded : decode_message(joined, {}).events) append_to_trace(trace, decoded.event);
  CHECK(trace == "[0 1]");
}

}  // namespace
}  // namespace driftd
