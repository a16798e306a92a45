#include "daemon/readers/dataset_url.hpp"

#include <algorithm>
#include <charconv>
#include <format>
#include <stdexcept>
#include <vector>

namespace driftd {
namespace {

constexpr std::size_t max_dataset_url_bytes = 8192;

std::vector<std::string_view> split_url_text(std::string_view text, char separator) {
  std::vector<std::string_view> tokens;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    tokens.push_back(text.substr(0, end));
  }
  tokens.push_back(text);
  return tokens;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t index = 0; index < text.size(); ++index) {
    unsigned char code = 0;
    const bool is_escaped =
        text[index] == '%' && index + 2 < text.size() &&
        std::from_chars(&text[index + 1], &text[index + 2] + 1, code, 16).ptr == &text[index + 2] + 1;
    decoded += is_escaped ? static_cast<char>(code) : text[index];
    if (is_escaped) index += 2;
  }
  return decoded;
}

[[noreturn]] void throw_invalid_slice(std::string_view text) {
  throw std::invalid_argument(
      std::format("slice={} is invalid: select whole frames, as in slice=3, slice=0:10 or slice=-20::2", text));
}

Slice parse_slice(std::string text) {
  constexpr std::int64_t max_index = std::int64_t{1} << 40;
  std::erase(text, ' ');
  const auto axes = split_url_text(text, ',');
  const auto is_full_range = [](std::string_view axis) { return axis == ":" || axis == "..."; };
  if (!std::all_of(axes.begin() + 1, axes.end(), is_full_range)) throw_invalid_slice(text);
  if (is_full_range(axes[0])) return {};
  std::vector<std::optional<std::int64_t>> numbers;
  for (const std::string_view token : split_url_text(axes[0], ':')) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
    const bool is_valid = error == std::errc{} && end == token.data() + token.size();
    if (!token.empty() && (!is_valid || number < -max_index || number > max_index)) throw_invalid_slice(text);
    numbers.push_back(token.empty() ? std::nullopt : std::optional(number));
  }
  if (numbers.size() == 1) {
    if (!numbers[0]) throw_invalid_slice(text);
    return {numbers[0], numbers[0] == -1 ? std::nullopt : std::optional(*numbers[0] + 1)};
  }
  const std::int64_t step = numbers.size() > 2 ? numbers[2].value_or(1) : 1;
  if (numbers.size() > 3 || step < 1) throw_invalid_slice(text);
  return {numbers[0], numbers[1], step};
}

void parse_url_query(std::string_view query, DatasetUrl& url) {
  for (const std::string_view item : split_url_text(query, '&')) {
    if (item.starts_with("slice=")) {
      url.slice = parse_slice(percent_decode(item.substr(6)));
    } else if (item.starts_with("path=")) {
      url.dataset = percent_decode(item.substr(5));
    } else if (item.data() == query.data()) {
      url.dataset = item;
    } else {
      throw std::invalid_argument(std::format("unknown URL parameter '{}'; expected path= or slice=", item));
    }
  }
}

}  // namespace

std::string DatasetUrl::to_string() const {
  std::string text = dataset.empty() ? file.string() : std::format("{}::{}", file.string(), dataset);
  if (slice == Slice{}) return text;
  const auto format_bound = [](std::optional<std::int64_t> value) { return value ? std::to_string(*value) : ""; };
  return std::format("{}{}slice={}:{}:{}", text, dataset.empty() ? '?' : '&', format_bound(slice.start),
                     format_bound(slice.stop), slice.step);
}

DatasetUrl parse_dataset_url(std::string_view text, const std::filesystem::path& base_directory) {
  if (text.size() > max_dataset_url_bytes) {
    throw std::invalid_argument(
        std::format("the URL has {} bytes; the limit is {}", text.size(), max_dataset_url_bytes));
  }
  for (const std::string_view scheme : {"silx://", "silx:", "fabio://", "fabio:", "file://"}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  // Any other question mark is a glob wildcard.
  const std::size_t end = std::min({text.find("::"), text.find("?/"), text.find("?path="), text.find("?slice=")});
  DatasetUrl url;
  if (end != std::string_view::npos) parse_url_query(text.substr(end + (text[end] == '?' ? 1 : 2)), url);
  if (text.substr(0, end).empty()) throw std::invalid_argument("the URL has no file name");
  if (text.contains('\0') || url.dataset.contains('\0')) {
    throw std::invalid_argument("the URL contains a NUL byte");
  }
  url.file = base_directory / text.substr(0, end);
  return url;
}

}  // namespace driftd
