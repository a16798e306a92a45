// DECTRIS Stream V1 (SIMPLON): JSON and binary parts. Some senders concatenate several messages into one.

#include <algorithm>
#include <cmath>
#include <format>

#include "daemon/stream/protocols/protocols.hpp"

namespace driftd {
namespace {

constexpr double simplon_nanosecond_s = 1e-9;
constexpr int simplon_tick_nanoseconds = 20;  // the detector's clock runs at 50 MHz
constexpr double simplon_tick_s = simplon_tick_nanoseconds * simplon_nanosecond_s;

class SimplonPartReader {
 public:
  explicit SimplonPartReader(const Message& message) : remaining_parts_(message) {}

  bool empty() const { return remaining_parts_.empty(); }

  const MessagePart& read_part() {
    if (empty()) throw InvalidMessageError("the DECTRIS V1 message has too few parts");
    const MessagePart& part = remaining_parts_.front();
    remaining_parts_ = remaining_parts_.subspan(1);
    return part;
  }

  // Returns the next part's `htype`, "" if it has none, or nullopt at the end of the current logical message.
  std::optional<std::string> peek_htype() const {
    if (empty()) return std::nullopt;
    std::string type;
    try {
      if (const std::string_view text = remaining_parts_.front().get_text(); text.contains("\"htype\"")) {
        type = read_json_header(text).get_text("htype").value_or("");
      }
    } catch (const InvalidMessageError&) {
      return "";  // an appendix need not be JSON
    }
    return is_dectris_v1_leading_htype(type) ? std::nullopt : std::optional(type);
  }

 private:
  std::span<const MessagePart> remaining_parts_;
};

Payload make_simplon_payload(const Header& description, const MessagePart& data) {
  std::vector<std::int64_t> dimensions = description.get_integers("shape");
  std::ranges::reverse(dimensions);
  const Shape shape = parse_frame_shape(dimensions);
  Payload payload{.data = data, .layout = parse_pixel_layout(description.get_text("type").value_or(""), shape)};
  const std::string encoding = description.get_text("encoding").value_or("");
  const std::string method = encoding.substr(0, encoding.find_first_of("<>"));
  payload.layout.is_big_endian = encoding.ends_with('>');
  for (const int element_bytes : {1, 2, 4, 8}) {
    if (method == std::format("bs{}-lz4", 8 * element_bytes)) payload.shuffle_element_bytes = element_bytes;
  }
  payload.codec = payload.shuffle_element_bytes > 0 ? Codec::bitshuffle_lz4 : parse_codec(method);
  return payload;
}

std::optional<std::int64_t> get_simplon_frame_count(const Header& config) {
  constexpr std::int64_t max_count = std::int64_t{1} << 31;
  const std::string mode = config.get_text("trigger_mode").value_or("");
  const auto image_count =
      mode == "exte" || mode == "inte" ? 1 : config.get_integer("nimages");  // one image per trigger
  const std::int64_t trigger_count = config.get_integer("ntrigger").value_or(1);
  if (!image_count || std::min(*image_count, trigger_count) < 0 || std::max(*image_count, trigger_count) > max_count)
    return std::nullopt;
  return *image_count * trigger_count;
}

// API 1.6 and earlier count clock ticks, and later versions nanoseconds. Returns nullopt without a configuration part.
std::optional<double> get_simplon_time_unit(const Header& config) {
  const std::string version = config.get_text("software_version").value_or("");
  if (version.starts_with("1.5.") || version.starts_with("1.6.")) return simplon_tick_s;
  return config.has_key("software_version") || config.has_key("nimages") ? std::optional(simplon_nanosecond_s)
                                                                         : std::nullopt;
}

AcquisitionMetadata read_simplon_timing(const Header& header, DecoderState& state) {
  // Without a configuration part: a detector's times in nanoseconds are whole ticks, so any other value is a tick
  // count.
  for (const char* key : {"start_time", "stop_time", "real_time"}) {
    if (!state.simplon_time_unit_s && std::fmod(header.get_number(key).value_or(0), simplon_tick_nanoseconds) != 0)
      state.simplon_time_unit_s = simplon_tick_s;
  }
  const double unit_s = state.simplon_time_unit_s.value_or(simplon_nanosecond_s);
  AcquisitionMetadata acquisition;
  if (const auto start_time = header.get_number("start_time")) acquisition.time_s = *start_time * unit_s;
  // Simulators send 0, which leaves the start message's count_time in force.
  if (const auto real_time = header.get_number("real_time"); real_time > 0)
    acquisition.exposure_s = *real_time * unit_s;
  return acquisition;
}

void add_simplon_start(SimplonPartReader& parts, Header header, const EventOrigin& origin, DecoderState& state,
                       DecodeResult& result) {
  SeriesStart start{.origin = origin};
  if (header.get_text("header_detail") != "none" && parts.peek_htype() == "")
    read_json_object(parts.read_part().get_text(), "", header);
  while (const auto type = parts.peek_htype()) {
    const MessagePart& part = parts.read_part();
    if (type->empty() || parts.empty()) {
      header.add_appendix("appendix", part.get_text());
    } else if (const MessagePart& data = parts.read_part(); type->ends_with("pixelmask-1.0")) {
      start.mask =
          read_stream_mask([&] { return make_simplon_payload(read_json_header(part.get_text()), data); }, result);
    }
  }
  state.simplon_time_unit_s = get_simplon_time_unit(header);
  start.frame_count = get_simplon_frame_count(header);
  start.sweep = read_goniometer(header, "", '_');
  start.metadata = std::move(header).take_metadata();
  result.events.push_back({std::move(start)});
}

void add_simplon_image(SimplonPartReader& parts, Header header, const EventOrigin& origin, DecoderState& state,
                       DecodeResult& result) {
  const Header description = read_json_header(parts.read_part().get_text());
  Payload payload = make_simplon_payload(description, parts.read_part());
  payload.maximum_is_invalid = true;
  Frame frame{.number = header.get_integer("frame"), .origin = origin};
  if (parts.peek_htype() == "dconfig-1.0") read_json_object(parts.read_part().get_text(), "", header);
  while (parts.peek_htype()) header.add_appendix("appendix", parts.read_part().get_text());
  frame.acquisition = read_simplon_timing(header, state);
  frame.metadata = std::move(header).take_metadata();
  result.add_frame(std::move(frame), std::move(payload));
}

}  // namespace

bool is_dectris_v1_leading_htype(std::string_view htype) {
  return htype == "dheader-1.0" || htype == "dimage-1.0" || htype == "dseries_end-1.0";
}

void decode_dectris_v1(const Message& message, DecoderState& state, DecodeResult& result) {
  for (SimplonPartReader parts(message); !parts.empty();) {
    Header header = read_json_header(parts.read_part().get_text());
    const EventOrigin origin{.has_series_delimiters = true, .series_id = header.get_integer("series")};
    const std::string type = header.get_text("htype").value_or("");
    if (type == "dheader-1.0") {
      add_simplon_start(parts, std::move(header), origin, state, result);
    } else if (type == "dimage-1.0") {
      add_simplon_image(parts, std::move(header), origin, state, result);
    } else if (type == "dseries_end-1.0") {
      result.events.push_back({SeriesEnd{.origin = origin}});
    } else {
      throw InvalidMessageError(std::format("no DECTRIS V1 message begins with the htype {}", quote_for_log(type)));
    }
  }
}

}  // namespace driftd
