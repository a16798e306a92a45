#include "daemon/stream/encode.hpp"

#include <nlohmann/json.hpp>

#include <format>

#include "daemon/codecs/bitshuffle_lz4.hpp"
#include "daemon/stream/cbor.hpp"
#include "daemon/stream/metadata_mapping.hpp"

namespace driftd {
namespace {

nlohmann::json make_json_header(const Metadata& metadata, const AcquisitionMetadata& acquisition) {
  auto values = nlohmann::json::object();
  for (const auto& entry : metadata) std::visit([&](const auto& value) { values[entry.first] = value; }, entry.second);
  for (const AcquisitionField& field : acquisition_fields) {
    if (const auto value = acquisition.*field.member) values[std::string(field.name)] = *value;
  }
  return values;
}

nlohmann::json make_json_header(const Frame& frame) {
  nlohmann::json values = make_json_header(frame.metadata, frame.acquisition);
  if (frame.kind != FrameKind::sample) values["image_key"] = static_cast<int>(frame.kind);
  return values;
}

nlohmann::json make_json_header(const SeriesStart& start) {
  nlohmann::json values = make_json_header(start.metadata, start.acquisition);
  values["filename"] = start.name;
  return values;
}

MessagePart make_json_part(const nlohmann::json& header) {
  return make_text_part(header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

MessagePart encode_pixels(const RawFrame& raw, Codec codec) {
  if (codec == Codec::none) return {raw.bytes, raw.owner};
  return make_owning_part(codec == Codec::lz4 ? compress_lz4(raw.bytes)
                                              : compress_bitshuffle_lz4(raw.bytes, get_bytes_per_pixel(raw.type)));
}

Message make_json_frame_message(const Frame& frame, Codec codec, const nlohmann::json& protocol_keys) {
  nlohmann::json header = make_json_header(frame);
  header.update(protocol_keys);
  header["shape"] = {frame.raw.shape.row_count, frame.raw.shape.column_count};
  header["type"] = get_enum_name(frame.raw.type);
  if (frame.number) header["frame"] = *frame.number;
  return {make_json_part(header), encode_pixels(frame.raw, codec)};
}

Message encode_array(const Frame& frame, Codec codec) {
  return make_json_frame_message(
      frame, codec, {{"htype", "array-1.0"}, {"encoding", codec == Codec::none ? "" : get_enum_name(codec)}});
}

Message encode_stins(const Event& event, Codec codec) {
  if (const auto* frame = std::get_if<Frame>(&event)) {
    return make_json_frame_message(*frame, codec, {{"htype", "image"}, {"compression", get_enum_name(codec)}});
  }
  const auto* start = std::get_if<SeriesStart>(&event);
  nlohmann::json header = start ? make_json_header(*start) : nlohmann::json::object();
  header["htype"] = start ? "header" : "series_end";
  return {make_json_part(header)};
}

Message encode_dectris_v1(const Event& event, std::int64_t series_id, Codec codec) {
  if (const auto* start = std::get_if<SeriesStart>(&event)) {
    return {make_json_part({{"htype", "dheader-1.0"}, {"series", series_id}, {"header_detail", "basic"}}),
            make_json_part({{"nimages", start->frame_count.value_or(0)}, {"ntrigger", 1}}),
            make_json_part(make_json_header(*start))};
  }
  const auto* frame = std::get_if<Frame>(&event);
  if (!frame) return {make_json_part({{"htype", "dseries_end-1.0"}, {"series", series_id}})};
  const RawFrame& raw = frame->raw;
  const MessagePart pixels = encode_pixels(raw, codec);
  const std::string shuffle =
      codec == Codec::bitshuffle_lz4 ? std::format("bs{}-", 8 * get_bytes_per_pixel(raw.type)) : "";
  return {make_json_part({{"htype", "dimage-1.0"}, {"series", series_id}, {"frame", frame->number.value_or(0)}}),
          make_json_part({{"htype", "dimage_d-1.0"},
                          {"shape", {raw.shape.column_count, raw.shape.row_count}},
                          {"type", get_enum_name(raw.type)},
                          {"encoding", shuffle + (codec == Codec::none ? "<" : "lz4<")},
                          {"size", pixels.bytes.size()}}),
          pixels, make_json_part({{"htype", "dconfig-1.0"}}), make_json_part(make_json_header(*frame))};
}

void write_cbor_image(CborWriter& writer, const RawFrame& raw, Codec codec) {
  constexpr std::array typed_array_tags{64, 69, 70, 72, 77, 78, 85, 86};  // indexed by PixelType
  writer.write_tag(cbor_row_major_tag)
      .begin_array(2)
      .begin_array(2)
      .write_integer(raw.shape.row_count)
      .write_integer(raw.shape.column_count);
  writer.write_tag(typed_array_tags.at(static_cast<std::size_t>(raw.type)));
  if (codec != Codec::none) {
    writer.write_tag(cbor_compression_tag)
        .begin_array(3)
        .write_text(get_enum_name(codec))
        .write_integer(codec == Codec::lz4 ? 0 : get_bytes_per_pixel(raw.type));
  }
  writer.write_bytes(encode_pixels(raw, codec).bytes);
}

Message encode_dectris_v2(const Event& event, std::int64_t series_id, Codec codec) {
  const auto* start = std::get_if<SeriesStart>(&event);
  const auto* frame = std::get_if<Frame>(&event);
  CborWriter writer;
  writer.write_tag(cbor_self_describe_tag).begin_map(start ? 4 : frame ? 5 : 2);
  writer.write_text("type")
      .write_text(start   ? "start"
                  : frame ? "image"
                          : "end")
      .write_text("series_id")
      .write_integer(series_id);
  if (start) {
    writer.write_text("number_of_images").write_integer(start->frame_count.value_or(0));
    writer.write_text("user_data").write_text(make_json_part(make_json_header(*start)).get_text());
  } else if (frame) {
    writer.write_text("image_id").write_integer(frame->number.value_or(0));
    writer.write_text("user_data").write_text(make_json_part(make_json_header(*frame)).get_text());
    write_cbor_image(writer.write_text("data").begin_map(1).write_text("threshold_1"), frame->raw, codec);
  }
  return {std::move(writer).finish()};
}

}  // namespace

Message make_array_message(const Frame& frame) { return encode_array(frame, Codec::none); }
Message make_stins_message(const Event& event) { return encode_stins(event, Codec::none); }

Message encode_event(const Event& event, const WireFormat& format) {
  const std::int64_t series_id =
      std::visit([](const auto& alternative) { return alternative.origin.series_id.value_or(1); }, event);
  const auto* frame = std::get_if<Frame>(&event);
  switch (format.protocol) {
    case Protocol::stins:
      return encode_stins(event, format.codec);
    case Protocol::array:
      return frame ? encode_array(*frame, format.codec) : Message{};
    case Protocol::dectris_v1:
      return encode_dectris_v1(event, series_id, format.codec);
    case Protocol::dectris_v2:
      return encode_dectris_v2(event, series_id, format.codec);
    default:
      throw std::invalid_argument(std::format("{} can be received, but not sent", get_enum_name(format.protocol)));
  }
}

}  // namespace driftd
