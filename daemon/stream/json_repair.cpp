#include "daemon/stream/json_repair.hpp"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

constexpr std::string_view json_whitespace = " \t\r\n";
constexpr std::string_view json_delimiters = " \t\r\n{}[],:\"";

std::string_view skip_characters(std::string_view text, std::string_view characters = json_whitespace) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

bool starts_with_member_name(std::string_view text) {
  if (!text.starts_with('"')) return false;
  const std::size_t end = text.find('"', 1);
  return end != std::string_view::npos && skip_characters(text.substr(end + 1)).starts_with(':');
}

// Whether `remaining` can follow a value inside `containers`, which lists their opening brackets. Nothing else
// distinguishes a closing quote from an unescaped one inside a string.
bool can_follow_value(std::string_view remaining, std::string_view containers) {
  remaining = skip_characters(remaining);
  while (!containers.empty() && remaining.starts_with(containers.back() == '{' ? '}' : ']')) {
    containers.remove_suffix(1);
    remaining = skip_characters(remaining.substr(1));
  }
  if (containers.empty()) return remaining.empty() || remaining.front() == '\0';
  return remaining.starts_with(',') &&
         (containers.back() == '[' || starts_with_member_name(skip_characters(remaining.substr(1))));
}

// Escapes `text` byte by byte, as Latin-1.
std::string quote_json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char character : text) quoted += std::format("\\u{:04x}", character);
  return quoted + '"';
}

// C libraries spell non-finite numbers in many ways: NaN, -nan(ind), Infinity, 1.#IND.
std::string repair_json_literal(std::string_view literal) {
  if (nlohmann::json::accept(literal)) return std::string(literal);
  const std::string name = to_lower_case(skip_characters(literal, "+-"));
  const bool is_non_finite = name.starts_with("nan") || name.starts_with("inf") || name.starts_with("1.#");
  return is_non_finite ? "null" : quote_json_string(literal);
}

class JsonRepairer {
 public:
  explicit JsonRepairer(std::string_view text) : remaining_(text) {}

  std::string repair_text() && {
    while (!remaining_.empty()) remaining_.remove_prefix(repair_token());
    return std::move(repaired_);
  }

 private:
  // These return the length of the token at the start of `remaining_`.
  std::size_t repair_token() {
    if (is_raw_character()) {
      repaired_ += std::to_string(static_cast<unsigned char>(remaining_.front()));
      return 1;
    }
    if (containers_.empty()) return copy_delimiter();
    if (remaining_.front() == '"') return repair_string();
    const std::string_view literal = remaining_.substr(0, remaining_.find_first_of(json_delimiters));
    if (literal.empty()) return copy_delimiter();
    repaired_ += repair_json_literal(literal);
    return literal.size();
  }

  std::size_t copy_delimiter() {
    const char character = remaining_.front();
    if (character == '{' || character == '[') containers_ += character;
    if ((character == '}' || character == ']') && !containers_.empty()) containers_.pop_back();
    if (!json_whitespace.contains(character)) last_delimiter_ = character;
    repaired_ += character;
    return 1;
  }

  std::size_t repair_string() {
    const bool is_name = containers_.back() == '{' && last_delimiter_ != ':';
    const auto is_closing_quote = [&](std::size_t index) {
      return remaining_[index] == '"' && (is_name || can_follow_value(remaining_.substr(index + 1), containers_));
    };
    std::size_t end = 1;
    while (end < remaining_.size() && !is_closing_quote(end))
      end += remaining_[end] == '\\' && !is_in_attributes_ ? 2 : 1;
    const std::string_view quoted = remaining_.substr(0, end + 1);
    repaired_ += nlohmann::json::accept(quoted) ? quoted : quote_json_string(quoted.substr(1, quoted.size() - 2));
    if (is_name && quoted == "\"ndattr\"") is_in_attributes_ = true;
    return quoted.size();
  }

  bool is_raw_character() const {
    if (!is_in_attributes_ || !repaired_.ends_with(':')) return false;
    return std::isdigit(static_cast<unsigned char>(remaining_.front())) == 0 &&
           can_follow_value(remaining_.substr(1), containers_);
  }

  std::string_view remaining_;
  std::string repaired_;
  std::string containers_;  // the opening bracket of each enclosing container
  char last_delimiter_ = 0;
  bool is_in_attributes_ = false;  // in areaDetector's attributes, a backslash is literal
};

}  // namespace

std::string repair_json(std::string_view text) { return JsonRepairer(text).repair_text(); }

}  // namespace driftd
