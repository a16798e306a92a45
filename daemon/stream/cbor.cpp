#include "daemon/stream/cbor.hpp"

#include <cbor.h>

#include <algorithm>
#include <array>
#include <format>

namespace driftd {
namespace {

using CborKind = CborToken::Kind;

constexpr std::size_t max_cbor_token_count = std::size_t{1} << 22;

template <CborKind Kind, class... Ignored>
void on_cbor_kind(void* token, Ignored... /*unused*/) {
  static_cast<CborToken*>(token)->kind = Kind;
}

template <CborKind Kind>
void on_cbor_string(void* token, cbor_data data, std::size_t size) {
  *static_cast<CborToken*>(token) = {.kind = Kind, .bytes = std::as_bytes(std::span(data, size))};
}

template <CborKind Kind>
void on_cbor_container(void* token, std::size_t size) {
  *static_cast<CborToken*>(token) = {.kind = Kind, .remaining_count = size};
}

template <class Real>
void on_cbor_real(void* token, Real value) {
  *static_cast<CborToken*>(token) = {.kind = CborKind::real, .real = value};
}

template <int Sign, class Integer>
void on_cbor_integer(void* token, Integer value) {
  const std::uint64_t magnitude = value;
  if (magnitude > INT64_MAX) return on_cbor_real(token, Sign * static_cast<double>(magnitude));
  const auto signed_magnitude = static_cast<std::int64_t>(magnitude);
  *static_cast<CborToken*>(token) = {.kind = CborKind::integer,
                                     .integer = Sign > 0 ? signed_magnitude : -1 - signed_magnitude};
}

void on_cbor_tag(void* token, std::uint64_t tag) {
  *static_cast<CborToken*>(token) = {.kind = CborKind::tag, .integer = static_cast<std::int64_t>(tag)};
}

constexpr cbor_callbacks cbor_token_callbacks{
    .uint8 = on_cbor_integer<1>,
    .uint16 = on_cbor_integer<1>,
    .uint32 = on_cbor_integer<1>,
    .uint64 = on_cbor_integer<1>,
    .negint64 = on_cbor_integer<-1>,
    .negint32 = on_cbor_integer<-1>,
    .negint16 = on_cbor_integer<-1>,
    .negint8 = on_cbor_integer<-1>,
    .byte_string_start = on_cbor_kind<CborKind::chunked_string>,
    .byte_string = on_cbor_string<CborKind::bytes>,
    .string = on_cbor_string<CborKind::text>,
    .string_start = on_cbor_kind<CborKind::chunked_string>,
    .indef_array_start = on_cbor_kind<CborKind::array>,
    .array_start = on_cbor_container<CborKind::array>,
    .indef_map_start = on_cbor_kind<CborKind::map>,
    .map_start = on_cbor_container<CborKind::map>,
    .tag = on_cbor_tag,
    .float2 = on_cbor_real,
    .float4 = on_cbor_real,
    .float8 = on_cbor_real,
    .undefined = on_cbor_kind<CborKind::none>,
    .null = on_cbor_kind<CborKind::none>,
    .boolean = on_cbor_integer<1>,
    .indef_break = on_cbor_kind<CborKind::break_code>,
};

}  // namespace

CborToken CborReader::read_token() {
  if (++token_count_ > max_cbor_token_count)
    throw InvalidMessageError(std::format("the CBOR has more than {} items", max_cbor_token_count));
  if (remaining_bytes_.empty()) throw InvalidMessageError("the CBOR data is truncated");
  CborToken token;
  const cbor_decoder_result result = cbor_stream_decode(reinterpret_cast<cbor_data>(remaining_bytes_.data()),
                                                        remaining_bytes_.size(), &cbor_token_callbacks, &token);
  if (result.status == CBOR_DECODER_ERROR || token.kind == CborKind::break_code)
    throw InvalidMessageError("the CBOR is malformed");
  if (result.status != CBOR_DECODER_FINISHED || std::max(result.read, token.bytes.size()) > remaining_bytes_.size()) {
    throw InvalidMessageError("the CBOR data is truncated");
  }
  remaining_bytes_ = remaining_bytes_.subspan(result.read);
  return token;
}

CborToken CborReader::read_token(CborToken::Kind expected_kind) {
  CborToken token = read_token();
  if (token.kind != expected_kind) throw InvalidMessageError("a CBOR item has the wrong type for DECTRIS Stream V2");
  return token;
}

bool CborReader::has_next_item(CborToken& container) {
  if (container.remaining_count == 0U) return false;
  if (container.remaining_count) return (*container.remaining_count)-- > 0;
  if (remaining_bytes_.empty() || remaining_bytes_.front() != std::byte{0xff}) return true;
  remaining_bytes_ = remaining_bytes_.subspan(1);
  container.remaining_count = 0;
  return false;
}

template <class Encode>
CborWriter& CborWriter::append_item(Encode encode, std::uint64_t value, std::span<const std::byte> content) {
  std::array<unsigned char, 9> buffer{};
  const std::span head = std::as_bytes(std::span(buffer.data(), encode(value, buffer.data(), buffer.size())));
  data_.append_range(head);
  data_.append_range(content);
  return *this;
}

CborWriter& CborWriter::write_tag(std::uint64_t value) { return append_item(cbor_encode_tag, value); }
CborWriter& CborWriter::begin_array(std::size_t item_count) { return append_item(cbor_encode_array_start, item_count); }
CborWriter& CborWriter::begin_map(std::size_t pair_count) { return append_item(cbor_encode_map_start, pair_count); }
CborWriter& CborWriter::write_integer(std::uint64_t value) { return append_item(cbor_encode_uint, value); }

CborWriter& CborWriter::write_text(std::string_view value) {
  return append_item(cbor_encode_string_start, value.size(), std::as_bytes(std::span(value)));
}

CborWriter& CborWriter::write_bytes(std::span<const std::byte> value) {
  return append_item(cbor_encode_bytestring_start, value.size(), value);
}

}  // namespace driftd
