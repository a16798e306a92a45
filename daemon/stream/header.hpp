// A message header flattened into key-value pairs: {"a": {"b": [7]}} has the single key "a.b.0".
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/events/events.hpp"

namespace driftd {

inline constexpr std::size_t max_header_bytes = std::size_t{16} << 20;
inline constexpr std::size_t max_header_depth = 32;

using HeaderValue = Metadata::mapped_type;

// The getters return nullopt for an absent key, and throw InvalidMessageError for a value of the wrong type.
class Header {
 public:
  // Values over the count or length limits are dropped or truncated; decoding a frame does not depend on them.
  void add_value(std::string key, HeaderValue value);
  // Records that `key` is an object or a list, possibly empty.
  void add_group(const std::string& key);
  // Adds the values of `text` under `prefix` if it is a JSON object; otherwise stores `text` with the key `prefix`.
  void add_appendix(const std::string& prefix, std::string_view text);
  // Records that parsing stopped at a syntax error.
  void mark_incomplete() { is_incomplete_ = true; }

  bool is_incomplete() const { return is_incomplete_; }
  bool has_key(std::string_view key) const;  // a value, or a top-level group
  std::optional<std::int64_t> get_integer(std::string_view key) const;
  std::optional<double> get_number(std::string_view key) const;  // never throws, as it reads optional metadata
  std::optional<std::string> get_text(std::string_view key) const;
  std::vector<std::int64_t> get_integers(const std::string& key) const;

  // Moves out the values, except those that only describe the pixel encoding.
  Metadata take_metadata() &&;

 private:
  Metadata values_;
  std::set<std::string, std::less<>> groups_;
  std::size_t nested_value_count_ = 0;
  bool is_incomplete_ = false;
};

// Tracks the flattened key during traversal of a nested document.
class KeyPath {
 public:
  explicit KeyPath(std::string prefix) : key_(std::move(prefix)) {}

  void enter_container(bool is_list);  // throws InvalidMessageError beyond `max_header_depth`
  void leave_container();
  void set_member_name(std::string_view member);
  // Call once per value or container. Returns false if its list index, or an ancestor's, exceeds the item limit.
  bool begin_value();
  const std::string& get_key() const { return key_; }
  std::size_t get_depth() const { return levels_.size(); }

 private:
  struct Level {
    std::size_t prefix_length;
    std::optional<std::size_t> index;  // index of the next item; lists only
    bool is_retained;
  };
  std::string key_;
  std::vector<Level> levels_;
  bool is_retained_ = true;
};

// Throws InvalidMessageError unless `text` is a JSON object.
void read_json_object(std::string_view text, const std::string& prefix, Header& header);
// Likewise, but a syntax error after the start of `ndattr` only marks the header as incomplete.
Header read_json_header(std::string_view text);

}  // namespace driftd
