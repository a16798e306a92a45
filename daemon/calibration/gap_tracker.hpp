#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

namespace driftd {

// The frame numbers that a series has skipped. A frame with such a number is late, whereas a number that is merely
// lower than its predecessor may come from a separate counter for each kind of frame.
class GapTracker {
 public:
  void add_number(std::int64_t number) {
    constexpr std::size_t max_gap_count = 256;
    if (!first_number_) first_number_ = max_number_ = number;
    if (number <= max_number_) return;
    if (number - 1 > max_number_) gaps_.emplace_back(max_number_ + 1, number - 1);
    if (gaps_.size() > max_gap_count) gaps_.pop_front();
    max_number_ = number;
  }

  bool is_in_gap(std::int64_t number) const {
    return number < max_number_ &&
           std::ranges::any_of(gaps_, [&](const auto& gap) { return gap.first <= number && number <= gap.second; });
  }

  // Numbers far below the first come from a counter that has wrapped.
  bool is_just_before_first(std::int64_t number) const {
    constexpr std::uint64_t max_distance = 256;
    return first_number_ > number &&
           static_cast<std::uint64_t>(*first_number_) - static_cast<std::uint64_t>(number) <= max_distance;
  }

 private:
  std::optional<std::int64_t> first_number_;
  std::int64_t max_number_ = 0;
  std::deque<std::pair<std::int64_t, std::int64_t>> gaps_;  // inclusive ranges
};

}  // namespace driftd
