// The user-visible names of enumerators.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace driftd {

// An enum that counts from 0 gets names through an overload `constexpr auto get_enum_names(Enum)`.
template <class... Text>
constexpr auto make_name_list(Text... text) {
  return std::array<std::string_view, sizeof...(text)>{text...};
}

template <class Enum>
constexpr std::string_view get_enum_name(Enum value) {
  return get_enum_names(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> parse_enum_name(std::string_view name) {
  const auto names = get_enum_names(Enum{});
  const auto match = std::ranges::find(names, name);
  if (match == names.end()) return std::nullopt;
  return static_cast<Enum>(match - names.begin());
}

}  // namespace driftd
