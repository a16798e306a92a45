// Streaming CBOR reader and writer, one item head per call. The reader neither copies nor allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "daemon/stream/message.hpp"

namespace driftd {

inline constexpr std::uint64_t cbor_row_major_tag = 40;
inline constexpr std::uint64_t cbor_compression_tag = 56500;
inline constexpr std::uint64_t cbor_self_describe_tag = 55799;

struct CborToken {
  enum class Kind { none, integer, real, bytes, text, array, map, tag, chunked_string, break_code };

  Kind kind = Kind::none;
  std::int64_t integer = 0;  // also holds the tag number
  double real = 0;
  std::span<const std::byte> bytes;
  std::optional<std::uint64_t> remaining_count;  // array items or map pairs; nullopt for indefinite length

  std::string_view get_text() const { return MessagePart{bytes}.get_text(); }
};

// Throws InvalidMessageError for malformed or truncated input.
class CborReader {
 public:
  explicit CborReader(std::span<const std::byte> data) : remaining_bytes_(data) {}

  CborToken read_token();
  CborToken read_token(CborToken::Kind expected_kind);
  // Whether the array, map or chunked string has another item. Updates `container`, so call it once per item.
  bool has_next_item(CborToken& container);

 private:
  std::span<const std::byte> remaining_bytes_;
  std::size_t token_count_ = 0;
};

class CborWriter {
 public:
  CborWriter& write_tag(std::uint64_t value);
  CborWriter& begin_array(std::size_t item_count);
  CborWriter& begin_map(std::size_t pair_count);
  CborWriter& write_integer(std::uint64_t value);
  CborWriter& write_text(std::string_view value);
  CborWriter& write_bytes(std::span<const std::byte> value);
  MessagePart finish() && { return make_owning_part(std::move(data_)); }

 private:
  template <class Encode>
  CborWriter& append_item(Encode encode, std::uint64_t value, std::span<const std::byte> content = {});

  std::vector<std::byte> data_;
};

}  // namespace driftd
