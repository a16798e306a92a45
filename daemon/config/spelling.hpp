#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace driftd {

// The candidate with the smallest Levenshtein distance to `word`, if that is at most half the length of `word`.
std::optional<std::string_view> find_nearest_word(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace driftd
