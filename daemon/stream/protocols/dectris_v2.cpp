// DECTRIS Stream V2: each part is one CBOR map.

#include <format>

#include "daemon/stream/cbor.hpp"
#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {
namespace {

struct CborImage {
  std::string key;
  std::vector<std::int64_t> dimensions;
  std::int64_t type_tag = 0;
  std::string compression;
  std::int64_t modifier = 0;
  MessagePart data;
};

// Parses one message: scalar values are flattened into `header`, and image arrays are collected in `images`.
class CborMessage {
 public:
  explicit CborMessage(const MessagePart& part) : reader_(part.bytes), owner_(part.owner) {
    CborToken root = reader_.read_token();
    if (root.kind == Kind::tag && root.integer == cbor_self_describe_tag) root = reader_.read_token();
    if (root.kind != Kind::map) throw InvalidMessageError("the message is not a CBOR map");
    read_container(root);
  }

  Header header;
  std::vector<CborImage> images;

 private:
  using Kind = CborToken::Kind;
  static constexpr std::size_t max_image_count = 64;

  void read_container(CborToken container) {
    path_.enter_container(container.kind != Kind::map);
    while (reader_.has_next_item(container)) {
      if (container.kind == Kind::map) read_key();
      read_value();
    }
    path_.leave_container();
  }

  void read_key() {
    const CborToken key = reader_.read_token();
    if (key.kind != Kind::text && key.kind != Kind::integer)
      throw InvalidMessageError("a CBOR key is neither text nor a number");
    path_.set_member_name(key.kind == Kind::text ? key.get_text() : std::to_string(key.integer));
  }

  void read_value() {
    const bool is_retained = path_.begin_value();
    CborToken token = reader_.read_token();
    for (; token.kind == Kind::tag; token = reader_.read_token()) {
      const bool is_image_key = path_.get_key().starts_with("data.") || path_.get_key().starts_with("pixel_mask.");
      if (token.integer == cbor_row_major_tag && is_image_key && images.size() < max_image_count) return read_image();
    }
    if (token.kind == Kind::array || token.kind == Kind::map || token.kind == Kind::chunked_string)
      return read_container(token);
    if (is_retained && !path_.get_key().starts_with("flatfield.")) add_header_value(token);
  }

  void add_header_value(const CborToken& token) {
    if (token.kind == Kind::integer) header.add_value(path_.get_key(), token.integer);
    if (token.kind == Kind::real) header.add_value(path_.get_key(), token.real);
    if (token.kind != Kind::text) return;
    if (path_.get_key() == "user_data") return header.add_appendix(path_.get_key(), token.get_text());
    header.add_value(path_.get_key(), std::string(token.get_text().substr(0, max_header_bytes)));
  }

  // Reads an array of exactly `item_count` items by calling `read_item(index)` for each.
  template <class ReadItem>
  void read_tuple(int item_count, const ReadItem& read_item) {
    CborToken list = reader_.read_token(Kind::array);
    int index = 0;
    for (; reader_.has_next_item(list) && index <= item_count; ++index) read_item(index);
    if (index != item_count)
      throw InvalidMessageError(std::format("a CBOR image array must have {} items", item_count));
  }

  // 40([[rows, columns], type(bytes)]), where the bytes may be 56500([algorithm, modifier, bytes]).
  void read_image() {
    CborImage& image = images.emplace_back(CborImage{.key = path_.get_key()});
    read_tuple(2, [&](int index) {
      if (index == 1) return read_pixels(image);
      read_tuple(2, [&](int /*axis*/) { image.dimensions.push_back(reader_.read_token(Kind::integer).integer); });
    });
  }

  void read_pixels(CborImage& image) {
    image.type_tag = reader_.read_token(Kind::tag).integer;
    const CborToken content = reader_.read_token();
    image.data = {content.bytes, owner_};
    if (content.kind == Kind::bytes) return;
    if (content.kind != Kind::tag || content.integer != cbor_compression_tag)
      throw InvalidMessageError("an image has no bytes");
    read_tuple(3, [&](int index) {
      const CborToken item = reader_.read_token(index == 0 ? Kind::text : index == 1 ? Kind::integer : Kind::bytes);
      if (index == 0) image.compression = item.get_text().substr(0, 100);
      if (index == 1) image.modifier = item.integer;
      image.data.bytes = item.bytes;
    });
  }

  CborReader reader_;
  std::shared_ptr<const void> owner_;
  KeyPath path_{""};
};

// RFC 8746: the tag's bits are 010, float, signed, little-endian, and two for the size.
PixelLayout parse_typed_array_tag(std::int64_t tag, Shape shape) {
  if (tag < 64 || tag > 87)
    throw InvalidMessageError(std::format("CBOR tag {} is not a typed array tag (64 to 87)", tag));
  const bool is_float = (tag & 16) != 0;
  const char family = is_float ? 'f' : (tag & 8) != 0 ? 'i' : 'u';
  const int element_bytes = (is_float ? 2 : 1) << (tag & 3);
  return parse_pixel_layout(
      std::format("{}{}{}", (tag & 4) != 0 || element_bytes == 1 ? '<' : '>', family, element_bytes), shape);
}

Payload make_cbor_payload(const CborImage& image) {
  return {.data = image.data,
          .layout = parse_typed_array_tag(image.type_tag, parse_frame_shape(image.dimensions)),
          .codec = parse_codec(image.compression),
          .shuffle_element_bytes = image.modifier};
}

std::vector<std::string> list_cbor_channels(const std::vector<CborImage>& images, std::string_view prefix) {
  std::vector<std::string> names;
  for (const CborImage& image : images) {
    if (image.key.starts_with(prefix)) names.push_back(image.key.substr(prefix.size()));
  }
  return names;
}

const CborImage* find_cbor_image(const CborMessage& message, const std::string& key) {
  for (const CborImage& image : message.images) {
    if (image.key == key) return &image;
  }
  return nullptr;
}

std::optional<double> read_cbor_rational(const Header& header, const std::string& key) {
  const auto numerator = header.get_number(key + ".0");
  const double denominator = header.get_number(key + ".1").value_or(0);
  return numerator && denominator > 0 ? std::optional(*numerator / denominator) : std::nullopt;
}

SharedImage read_cbor_mask(const CborMessage& message, const DecodeSettings& settings, DecodeResult& result) {
  const std::vector<std::string> mask_channels = list_cbor_channels(message.images, "pixel_mask.");
  if (mask_channels.empty()) return nullptr;
  return read_stream_mask(
      [&] {
        std::vector<std::string> names;
        while (const auto name = message.header.get_text(std::format("channels.{}", names.size())))
          names.push_back(*name);
        if (names.empty()) names = mask_channels;
        const CborImage* mask = find_cbor_image(message, "pixel_mask." + names[select_channel(names, settings)]);
        if (!mask) throw InvalidMessageError("pixel_mask has no entry for the selected channel");
        return make_cbor_payload(*mask);
      },
      result);
}

void add_cbor_image(CborMessage message, const EventOrigin& origin, const DecodeSettings& settings,
                    DecodeResult& result) {
  const std::vector<std::string> names = list_cbor_channels(message.images, "data.");
  if (names.empty()) throw InvalidMessageError("the image message has no row-major array under 'data'");
  Payload payload = make_cbor_payload(*find_cbor_image(message, "data." + names[select_channel(names, settings)]));
  payload.maximum_is_invalid = true;
  const Header& header = message.header;
  Frame frame{.number = header.get_integer("image_id"),
              .acquisition = {.exposure_s = read_cbor_rational(header, "real_time"),
                              .time_s = read_cbor_rational(header, "start_time")},
              .origin = origin};
  frame.metadata = std::move(message.header).take_metadata();
  result.add_frame(std::move(frame), std::move(payload));
}

}  // namespace

void decode_dectris_v2(const Message& message, const DecodeSettings& settings, DecodeResult& result) {
  for (const MessagePart& part : message) {
    CborMessage content(part);
    const EventOrigin origin{.has_series_delimiters = true, .series_id = content.header.get_integer("series_id")};
    const std::string type = content.header.get_text("type").value_or("");
    if (type == "image") {
      add_cbor_image(std::move(content), origin, settings, result);
    } else if (type == "start") {
      SeriesStart start{.frame_count = content.header.get_integer("number_of_images"),
                        .mask = read_cbor_mask(content, settings, result),
                        .sweep = read_goniometer(content.header, "goniometer.", '.'),
                        .origin = origin};
      start.metadata = std::move(content.header).take_metadata();
      result.events.push_back({std::move(start)});
    } else if (type == "end") {
      result.events.push_back({SeriesEnd{.origin = origin}});
    } else {
      throw InvalidMessageError(
          std::format("the CBOR message's type is {}, not start, image or end", quote_for_log(type)));
    }
  }
}

}  // namespace driftd
