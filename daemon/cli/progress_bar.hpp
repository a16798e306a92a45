#pragma once

#include <cstdint>

namespace driftd {

// Single-line progress bar on standard error. Disabled unless that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t total_count);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  // Redraws only when the progress changes by 0.1%, so it may be called for every frame.
  void show_progress(std::int64_t completed_count);

 private:
  std::int64_t total_count_;
  std::int64_t shown_permille_ = -1;
  bool is_visible_;
};

}  // namespace driftd
