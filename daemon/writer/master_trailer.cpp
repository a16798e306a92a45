#include "daemon/writer/master_trailer.hpp"

#include <nlohmann/json.hpp>

namespace nlohmann {

// As [index, value].
template <class... Alternatives>
struct adl_serializer<std::variant<Alternatives...>> {
  static void to_json(json& target, const std::variant<Alternatives...>& variant) {
    target = json::array({variant.index(), std::visit([](const auto& value) { return json(value); }, variant)});
  }

  static void from_json(const json& source, std::variant<Alternatives...>& variant) {
    std::size_t index = 0;
    ((source.at(0) == index++ ? void(variant = source.at(1).get<Alternatives>()) : void()), ...);
  }
};

// As a byte string, in place of an array of numbers.
template <>
struct adl_serializer<std::vector<std::byte>> {
  static void to_json(json& target, const std::vector<std::byte>& bytes) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    target = json::binary(std::vector(first, first + bytes.size()));
  }

  static void from_json(const json& source, std::vector<std::byte>& bytes) {
    bytes.assign_range(std::as_bytes(std::span(source.get_binary())));
  }
};

}  // namespace nlohmann

namespace driftd {

// These names and the enumerators' values are stored in files.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FixedWidthText, byte_count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DatasetSpec, path, type, row_shape, attributes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartSpec, name, datasets, first_row, row_stride, capacity, rows_per_chunk)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AbsentFrames, first_number, count, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MasterGroup, path, nexus_class, attributes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MasterValue, path, value, attributes)

namespace {

using Json = nlohmann::json;

// The CBOR is followed by its size and this signature.
constexpr std::string_view trailer_signature = "driftd trailer 1";
constexpr std::size_t trailer_footer_bytes = sizeof(std::uint64_t) + trailer_signature.size();

Json serialise_parts(const PartIndex& parts) {
  Json segments = Json::array();
  for (const auto& [part, end_row] : parts.get_segments()) {
    segments.push_back({{"spec", part->get_spec()}, {"offsets", part->get_offsets()}, {"end_row", end_row}});
  }
  return segments;
}

PartIndex open_parts(const Json& segments, const std::shared_ptr<SeriesDirectory>& directory) {
  PartIndex parts;
  for (const Json& segment : segments) {
    parts.extend(std::make_shared<PartFile>(directory, segment.at("spec").get<PartSpec>(),
                                            segment.at("offsets").get<std::vector<std::uint64_t>>()),
                 segment.at("end_row"));
  }
  return parts;
}

}  // namespace

void append_trailer(const File& master, const MasterContents& contents) {
  Json trailer{{"root_attributes", contents.root_attributes},
               {"groups", contents.groups},
               {"values", contents.values},
               {"tables", Json::array()},
               {"stacks", Json::array()},
               {"max_consolidated_bytes", contents.max_consolidated_bytes},
               {"compression", contents.compression},
               {"pending_frames", contents.pending_frames}};
  for (const PartIndex& stack : contents.stacks) trailer["stacks"].push_back(serialise_parts(stack));
  for (const TableContents& table : contents.tables) {
    trailer["tables"].push_back({{"specs", table.specs},
                                 {"newest_rows", table.newest_rows},
                                 {"row_count", table.row_count},
                                 {"parts", serialise_parts(table.parts)}});
  }
  std::string bytes;
  Json::to_cbor(trailer, bytes);
  const std::uint64_t size = bytes.size();
  bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(trailer_signature);
  master.write(master.size(), std::as_bytes(std::span(bytes)));
}

std::optional<MasterContents> read_trailer(const File& master, const std::shared_ptr<SeriesDirectory>& directory) {
  const std::uint64_t footer_offset = master.size() - std::min(master.size(), trailer_footer_bytes);
  if (master.read_text(footer_offset + sizeof(std::uint64_t), trailer_signature.size()) != trailer_signature) {
    return std::nullopt;
  }
  std::uint64_t size = 0;
  master.read(footer_offset, std::as_writable_bytes(std::span(&size, 1)));
  const Json trailer = Json::from_cbor(master.read_text(footer_offset - size, size));

  MasterContents contents{.root_attributes = trailer.at("root_attributes"),
                          .groups = trailer.at("groups"),
                          .values = trailer.at("values"),
                          .max_consolidated_bytes = trailer.at("max_consolidated_bytes"),
                          .compression = trailer.at("compression"),
                          .pending_frames = trailer.at("pending_frames")};
  for (const Json& stack : trailer.at("stacks")) contents.stacks.push_back(open_parts(stack, directory));
  for (const Json& table : trailer.at("tables")) {
    contents.tables.push_back(
        {table.at("specs"), table.at("newest_rows"), table.at("row_count"), open_parts(table.at("parts"), directory)});
  }
  return contents;
}

}  // namespace driftd
