#include "daemon/cli/progress_bar.hpp"

#include <unistd.h>

#include <algorithm>
#include <print>
#include <utility>

namespace driftd {

ProgressBar::ProgressBar(std::int64_t total_count)
    : total_count_(total_count), is_visible_(total_count > 0 && isatty(STDERR_FILENO) == 1) {
  show_progress(0);
}

ProgressBar::~ProgressBar() {
  if (is_visible_) std::fputc('\n', stderr);
}

void ProgressBar::show_progress(std::int64_t completed_count) {
  if (!is_visible_) return;
  const std::int64_t permille = 1000 * std::min(completed_count, total_count_) / total_count_;
  if (std::exchange(shown_permille_, permille) == permille) return;
  std::print(stderr, "\r[{:<40}] {} of {} frames", std::string(permille / 25, '#'), completed_count, total_count_);
}

}  // namespace driftd
