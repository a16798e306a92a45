#include "daemon/stream/header.hpp"

#include <cmath>
#include <format>

#include "daemon/stream/message.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_header_value_count = 2048;
constexpr std::size_t max_header_key_bytes = 200;
constexpr std::size_t max_header_text_bytes = 4096;
constexpr std::size_t max_header_list_item_count = 16;

// Truncates to at most `max_length` bytes, at a UTF-8 character boundary.
std::string_view truncate_header_text(std::string_view text, std::size_t max_length) {
  if (text.size() <= max_length) return text;
  while (max_length > 0 && (text[max_length] & 0xc0) == 0x80) --max_length;
  return text.substr(0, max_length);
}

[[noreturn]] void throw_header_type_error(std::string_view key, const HeaderValue& value, std::string_view expected) {
  const auto* text = std::get_if<std::string>(&value);
  const std::string formatted_value =
      text ? quote_for_log(*text) : std::visit([](auto& alternative) { return std::format("{}", alternative); }, value);
  throw InvalidMessageError(std::format("{} is {}, not {}", quote_for_log(key), formatted_value, expected));
}

}  // namespace

void Header::add_value(std::string key, HeaderValue value) {
  // Nested values have a separate limit, so that they cannot displace the keys that describe the frame.
  const bool is_nested = key.contains('.') && !key.starts_with("shape.") && key != "htype.0";
  if ((is_nested ? nested_value_count_ : values_.size() - nested_value_count_) >= max_header_value_count) return;
  if (key.size() > max_header_key_bytes) return;
  if (auto* text = std::get_if<std::string>(&value); text && text->size() > max_header_text_bytes) {
    value = std::string(truncate_header_text(*text, max_header_text_bytes));
  }
  if (values_.insert_or_assign(std::move(key), std::move(value)).second && is_nested) ++nested_value_count_;
}

void Header::add_appendix(const std::string& prefix, std::string_view text) {
  Header appendix;
  try {
    read_json_object(text, prefix, appendix);
  } catch (const InvalidMessageError&) {
    if (!text.empty()) add_value(prefix, std::string(truncate_header_text(text, max_header_text_bytes)));
    return;
  }
  for (auto& [key, value] : appendix.values_) add_value(key, std::move(value));
}

void Header::add_group(const std::string& key) {
  if (groups_.size() < max_header_value_count) groups_.insert(key);
}

bool Header::has_key(std::string_view key) const { return values_.contains(key) || groups_.contains(key); }

std::optional<std::int64_t> Header::get_integer(std::string_view key) const {
  constexpr std::int64_t max_magnitude = std::int64_t{1} << 61;  // so that differences of frame numbers cannot overflow
  const auto entry = values_.find(key);
  if (entry == values_.end()) return std::nullopt;
  const auto* integer = std::get_if<std::int64_t>(&entry->second);
  if (integer && -max_magnitude < *integer && *integer < max_magnitude) return *integer;
  const auto* real = std::get_if<double>(&entry->second);
  if (real && std::abs(*real) < 0x1p53 && *real == std::floor(*real)) return static_cast<std::int64_t>(*real);
  throw_header_type_error(key, entry->second, "an integer of magnitude below 2^61");
}

std::optional<double> Header::get_number(std::string_view key) const {
  const auto entry = values_.find(key);
  if (entry == values_.end()) return std::nullopt;
  if (const auto* integer = std::get_if<std::int64_t>(&entry->second)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&entry->second)) return *real;
  return std::nullopt;
}

std::optional<std::string> Header::get_text(std::string_view key) const {
  const auto entry = values_.find(key);
  if (entry == values_.end()) return std::nullopt;
  if (const auto* text = std::get_if<std::string>(&entry->second)) return *text;
  throw_header_type_error(key, entry->second, "text");
}

std::vector<std::int64_t> Header::get_integers(const std::string& key) const {
  if (const auto entry = values_.find(key); entry != values_.end())
    throw_header_type_error(key, entry->second, "a list");
  std::vector<std::int64_t> items;
  while (const auto item = get_integer(key + '.' + std::to_string(items.size()))) items.push_back(*item);
  return items;
}

Metadata Header::take_metadata() && {
  for (const char* key : {"htype", "htype.0", "type", "dtype", "shape.0", "shape.1", "shape.2", "frame", "image_id",
                          "size", "hash", "encoding", "compression", "endianness", "endianess"}) {
    values_.erase(key);
  }
  return std::move(values_);
}

void KeyPath::enter_container(bool is_list) {
  if (levels_.size() >= max_header_depth) {
    throw InvalidMessageError(std::format("the header is nested more than {} levels deep", max_header_depth));
  }
  levels_.push_back({key_.size(), is_list ? std::optional<std::size_t>(0) : std::nullopt, is_retained_});
}

void KeyPath::leave_container() { levels_.pop_back(); }

void KeyPath::set_member_name(std::string_view member) {
  key_.resize(levels_.back().prefix_length);
  if (!key_.empty()) key_ += '.';
  key_ += member.substr(0, max_header_key_bytes + 1);
}

bool KeyPath::begin_value() {
  if (levels_.empty()) return true;
  Level& level = levels_.back();
  is_retained_ = level.is_retained && level.index.value_or(0) < max_header_list_item_count;
  if (level.index && is_retained_) set_member_name(std::to_string((*level.index)++));
  return is_retained_;
}

}  // namespace driftd
