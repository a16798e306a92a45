#include "daemon/config/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

std::size_t compute_edit_distance(std::string_view first, std::string_view second) {
  std::vector<std::size_t> row(second.size() + 1);
  std::ranges::iota(row, 0);
  for (const char character : first) {
    std::size_t diagonal = row[0]++;
    for (std::size_t index = 1; index < row.size(); ++index) {
      const std::size_t substitution_cost = diagonal + (character == second[index - 1] ? 0 : 1);
      diagonal = std::exchange(row[index], std::min({substitution_cost, row[index] + 1, row[index - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> find_nearest_word(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string lower = to_lower_case(word.substr(0, 64));
  std::optional<std::string_view> nearest;
  std::size_t min_distance = lower.size() / 2 + 1;
  for (const std::string_view candidate : candidates) {
    const bool is_prefix = lower.size() >= 3 && candidate.starts_with(lower);
    const std::size_t edit_count = is_prefix ? 1 : compute_edit_distance(lower, candidate.substr(0, 64));
    if (edit_count >= min_distance) continue;
    min_distance = edit_count;
    nearest = candidate;
  }
  return nearest;
}

}  // namespace driftd
