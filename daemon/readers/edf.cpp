// The ESRF data format: for each frame, a text header in braces and then the pixels.

#include <charconv>
#include <format>
#include <map>
#include <stdexcept>

#include "daemon/readers/formats.hpp"
#include "daemon/readers/stored_pixels.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_edf_header_bytes = 1 << 20;
constexpr std::string_view edf_whitespace{" \t\r\n\0", 5};

// Keys and values are in lower case.
using EdfHeader = std::map<std::string, std::string, std::less<>>;

struct EdfBlock {
  std::uint64_t offset = 0;
  PixelLayout layout;
  std::optional<double> exposure_s;
};

std::string normalise_edf_token(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(edf_whitespace), text.size()));
  return to_lower_case(text.substr(0, text.find_last_not_of(edf_whitespace) + 1));
}

// Advances `offset` past the header. Returns nullopt if only padding remains.
std::optional<EdfHeader> read_edf_header(const File& file, std::uint64_t& offset) {
  std::string text;
  std::size_t end = std::string::npos;
  for (std::size_t read_size = 1024; end == std::string::npos; read_size *= 4) {
    text = file.read_text(offset, read_size);
    end = std::min(text.find("}\n"), text.find("}\r\n"));
    const bool is_at_eof = text.size() < read_size;
    if (is_at_eof && text.find_first_not_of(edf_whitespace) == std::string::npos) return std::nullopt;
    if (end == std::string::npos && (is_at_eof || read_size >= max_edf_header_bytes)) {
      throw std::runtime_error(std::format("the EDF header at byte {} has no closing brace", offset));
    }
  }
  const std::size_t begin = text.find_first_not_of(edf_whitespace);
  if (text[begin] != '{') throw std::runtime_error(std::format("no EDF header begins at byte {}", offset));
  offset += text.find('\n', end) + 1;
  EdfHeader header;
  for (std::string_view remaining = std::string_view(text).substr(begin + 1, end - begin - 1); !remaining.empty();) {
    const std::string_view line = remaining.substr(0, remaining.find_first_of(";\n"));
    const std::size_t equals_index = line.find('=');
    if (equals_index != std::string_view::npos)
      header[normalise_edf_token(line.substr(0, equals_index))] = normalise_edf_token(line.substr(equals_index + 1));
    remaining.remove_prefix(std::min(line.size() + 1, remaining.size()));
  }
  return header;
}

std::string_view get_edf_text(const EdfHeader& header, std::string_view key) {
  const auto entry = header.find(key);
  return entry == header.end() ? std::string_view{} : entry->second;
}

template <class Number>
std::optional<Number> get_edf_number(const EdfHeader& header, std::string_view key) {
  const std::string_view text = get_edf_text(header, key);
  Number number{};
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

PixelType parse_edf_type(std::string_view name) {
  // A long is 32 bits on every platform.
  static const std::map<std::string_view, std::size_t> integer_sizes{
      {"byte", 1}, {"char", 1}, {"8", 1},  {"short", 2}, {"shortinteger", 2}, {"16", 2}, {"integer", 4},
      {"int", 4},  {"long", 4}, {"32", 4}, {"64", 8}};
  if (name == "float" || name == "floatvalue" || name == "floatieee32" || name == "float32") return PixelType::float32;
  if (name == "double" || name == "doublevalue" || name == "doubleieee64" || name == "floatieee64")
    return PixelType::float64;
  for (const auto& [prefix, kind] : {std::pair<std::string_view, char>{"unsigned", 'u'}, {"signed", 'i'}}) {
    const auto size_entry =
        name.starts_with(prefix) ? integer_sizes.find(name.substr(prefix.size())) : integer_sizes.end();
    if (size_entry != integer_sizes.end()) return find_pixel_type(kind, size_entry->second).value();
  }
  throw std::runtime_error(std::format("DataType '{:.40}' is not supported", name));
}

PixelLayout parse_edf_layout(const EdfHeader& header) {
  const std::string_view compression = get_edf_text(header, "compression");
  if (!compression.empty() && !compression.starts_with("no")) {
    throw std::runtime_error(std::format("it is compressed with {:.40}; save it without compression", compression));
  }
  const auto row_count = get_edf_number<std::uint64_t>(header, "dim_2");
  const auto column_count = get_edf_number<std::uint64_t>(header, "dim_1");
  if (!row_count || !column_count) throw std::runtime_error("an EDF header lacks Dim_1 or Dim_2");
  const PixelType type = parse_edf_type(get_edf_text(header, "datatype"));
  const std::string_view byte_order = get_edf_text(header, "byteorder");
  if (get_stored_element_bytes(type) > 1 && byte_order != "lowbytefirst" && byte_order != "highbytefirst") {
    throw std::runtime_error("ByteOrder is neither LowByteFirst nor HighByteFirst");
  }
  return {type, make_checked_shape(*row_count, *column_count), byte_order == "highbytefirst"};
}

// Appends the frames that `header` describes to `blocks`. Returns the file offset after their data.
std::uint64_t add_edf_blocks(const File& file, const EdfHeader& header, std::uint64_t offset,
                             std::vector<EdfBlock>& blocks) {
  const PixelLayout layout = parse_edf_layout(header);
  const std::uint64_t frame_count = get_edf_number<std::uint64_t>(header, "dim_3").value_or(1);
  validate_frames_in_file(file, offset, layout, frame_count);
  if (frame_count > max_scan_frame_count - blocks.size()) {
    throw std::runtime_error(std::format("the frame count exceeds the limit of {}", max_scan_frame_count));
  }
  const std::uint64_t data_size =
      get_edf_number<std::uint64_t>(header, "edf_binarysize")
          .value_or(get_edf_number<std::uint64_t>(header, "size").value_or(frame_count * layout.get_byte_count()));
  if (data_size < frame_count * layout.get_byte_count()) {
    throw std::runtime_error(
        std::format("Size is {} bytes, but the pixels need {}", data_size, frame_count * layout.get_byte_count()));
  }
  auto exposure = get_edf_number<double>(header, "exposure_time");
  if (!exposure) exposure = get_edf_number<double>(header, "count_time");
  for (std::uint64_t index = 0; index < frame_count; ++index)
    blocks.push_back({offset + index * layout.get_byte_count(), layout, exposure});
  return offset + std::min(data_size, file.size() - offset);
}

}  // namespace

Scan open_edf(const std::shared_ptr<const File>& file) {
  const auto blocks = std::make_shared<std::vector<EdfBlock>>();
  std::uint64_t offset = 0;
  while (const auto header = read_edf_header(*file, offset)) {
    const bool is_global_header = header->contains("edf_dataformatversion") && !header->contains("dim_1");
    if (!is_global_header) offset = add_edf_blocks(*file, *header, offset, *blocks);
  }
  return make_sample_scan(blocks->size(), [file, blocks](std::size_t index) {
    const EdfBlock& block = blocks->at(index);
    return Frame{.raw = read_frame(*file, block.offset, block.layout), .acquisition = {.exposure_s = block.exposure_s}};
  });
}

}  // namespace driftd
