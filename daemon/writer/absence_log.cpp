#include "daemon/writer/absence_log.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace driftd {
namespace {

constexpr std::int64_t max_frame_number = std::numeric_limits<std::int64_t>::max();

// Saturates: the sender chooses the frame numbers, so their difference can overflow int64.
std::int64_t count_numbers_between(std::int64_t lower, std::int64_t upper) {
  const std::uint64_t count = static_cast<std::uint64_t>(upper) - static_cast<std::uint64_t>(lower) - 1;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, max_frame_number));
}

}  // namespace

AbsenceLog::AbsenceLog() {
  set_row({});
  table_.discard_row();
}

void AbsenceLog::set_row(const AbsentFrames& absent) {
  table_.set_cell({"first", "the sender's number of the first frame in a range that has no rows"}, absent.first_number);
  table_.set_cell({"count"}, absent.count);
  table_.set_cell({"reason", "late: arrived out of order and does have a row; lost: could not be written"},
                  absent.reason);
}

void AbsenceLog::add_row(const AbsentFrames& absent) {
  set_row(absent);
  table_.end_row();
  if (absent.reason != AbsenceReason::missing) return;
  missing_count_ += absent.count;
  missing_ranges_[absent.first_number] = absent.first_number + (absent.count - 1);
}

void AbsenceLog::remove_missing_number(std::int64_t number) {
  const auto next_range = missing_ranges_.upper_bound(number);
  if (next_range == missing_ranges_.begin()) return;
  const auto [first, last] = *std::prev(next_range);
  if (number > last) return;
  --missing_count_;
  missing_ranges_.erase(first);
  if (first < number) missing_ranges_[first] = number - 1;
  if (number < last) missing_ranges_[number + 1] = last;
}

void AbsenceLog::advance_to(std::int64_t number) {
  std::ranges::sort(non_sample_ranges_);
  non_sample_ranges_.emplace_back(number, number);
  for (auto [first, last] : non_sample_ranges_) {
    first = std::min(first, number);
    if (max_number_ && first > *max_number_ && first - 1 > *max_number_) {
      add_row({*max_number_ + 1, count_numbers_between(*max_number_, first), AbsenceReason::missing});
    }
    min_number_ = std::min(min_number_.value_or(first), first);
    max_number_ = std::max(max_number_.value_or(first), std::min(last, number));
  }
  non_sample_ranges_.clear();
}

void AbsenceLog::record_sample(std::int64_t number) {
  if (max_number_ && number < *max_number_) {
    remove_missing_number(number);
    if (number + 1 < min_number_)
      add_row({number + 1, count_numbers_between(number, *min_number_), AbsenceReason::missing});
    add_row({number, 1, AbsenceReason::late});
  }
  advance_to(number);
}

void AbsenceLog::record_non_samples(std::int64_t first, std::int64_t last) {
  const bool is_contiguous = !non_sample_ranges_.empty() && first > non_sample_ranges_.back().second &&
                             first - 1 == non_sample_ranges_.back().second;
  if (is_contiguous) {
    non_sample_ranges_.back().second = last;
  } else {
    non_sample_ranges_.emplace_back(first, last);
  }
}

void AbsenceLog::add_lost_frames(std::int64_t first, std::int64_t last) {
  if (lost_range_ && first > lost_range_->second && first - 1 == lost_range_->second) {
    lost_range_->second = last;
  } else {
    flush_lost_range();
    lost_range_ = {first, last};
  }
}

void AbsenceLog::flush_lost_range() {
  if (const auto range = std::exchange(lost_range_, std::nullopt)) {
    add_absent_frames({range->first, range->second - range->first + 1, AbsenceReason::lost});
  }
}

void AbsenceLog::add_absent_frames(const AbsentFrames& absent) {
  flush_lost_range();
  const std::int64_t last = absent.first_number + (absent.count - 1);
  if (absent.reason == AbsenceReason::skipped) {
    record_non_samples(absent.first_number, last);
  } else {
    advance_to(absent.first_number);
    max_number_ = std::max(max_number_.value_or(last), last);
  }
  add_row(absent);
}

void AbsenceLog::finish() {
  flush_lost_range();
  if (!non_sample_ranges_.empty()) advance_to(std::ranges::max(non_sample_ranges_).second);
}

AbsentFrames AbsenceLog::get_pending_frames(std::int64_t announced_count) const {
  std::int64_t last = max_number_.value_or(-1);
  for (const auto& range : non_sample_ranges_) last = std::max(last, range.second);
  const std::int64_t final_number = announced_count - (min_number_ == 1 ? 0 : 1);
  if (announced_count <= 0 || last < -1 || last >= final_number) return {.count = 0};
  return {last + 1, final_number - last, AbsenceReason::lost};
}

void AbsenceLog::list_pending_frames(MasterContents& contents) {
  if (contents.pending_frames.count == 0) return;
  AbsenceLog log;
  log.add_row(contents.pending_frames);
  const TableContents row = log.table_.get_contents();
  for (TableContents& table : contents.tables) {
    if (table.specs.empty() || table.specs.front().path != row.specs.front().path) continue;
    for (std::size_t index = 0; index < row.specs.size(); ++index)
      table.newest_rows.at(index).append_range(row.newest_rows[index]);
    ++table.row_count;
  }
}

void AbsenceLog::add_unsent_frames(std::int64_t total_missing_count) {
  if (std::cmp_less_equal(total_missing_count, missing_count_)) return;
  const std::int64_t unsent_count = total_missing_count - static_cast<std::int64_t>(missing_count_);
  const std::int64_t leading_count = std::clamp<std::int64_t>(min_number_.value_or(0), 0, unsent_count);
  if (leading_count > 0) add_row({*min_number_ - leading_count, leading_count, AbsenceReason::missing});
  if (leading_count < unsent_count && max_number_ != max_frame_number)
    add_row({max_number_.value_or(-1) + 1, unsent_count - leading_count, AbsenceReason::missing});
}

}  // namespace driftd
