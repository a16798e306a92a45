#pragma once

#include <algorithm>
#include <cctype>
#include <format>
#include <string>
#include <string_view>

namespace driftd {

// ASCII only.
inline std::string to_lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return result;
}

// The range formatter of std::format has no choice of separator, and quotes strings.
template <class Range>
std::string join_values(const Range& values, std::string_view separator) {
  std::string result;
  std::string_view prefix;
  for (const auto& value : values) {
    result += std::format("{}{}", prefix, value);
    prefix = separator;
  }
  return result;
}

}  // namespace driftd
