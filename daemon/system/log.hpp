// The log, on standard error. Each entry is one line, with control characters escaped, so untrusted text may be
// passed as an argument without escaping.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <format>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace driftd {

enum class LogLevel { info, warning, error };

// Escapes control characters and invalid UTF-8, and truncates the result after `max_bytes`.
std::string to_printable(std::string_view text, std::size_t max_bytes = 200);

void log_line(LogLevel level, std::string_view text);
// Entries below `level` are not shown.
void set_log_level(LogLevel level);

template <class... Args>
void log_info(std::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::info, std::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_warning(std::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::warning, std::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_error(std::format_string<Args...> format, Args&&... args) {
  log_line(LogLevel::error, std::format(format, std::forward<Args>(args)...));
}

// Rate-limited log for per-frame warnings: at most 5 entries per 10 s. The next entry reports the suppressed count.
class ThrottledLog {
 public:
  template <class... Args>
  void log_warning(std::format_string<Args...> format, Args&&... args) {
    if (const auto suppressed_count = try_acquire())
      write_entry(*suppressed_count, std::format(format, std::forward<Args>(args)...));
  }

 private:
  std::optional<std::uint64_t> try_acquire();
  static void write_entry(std::uint64_t suppressed_count, const std::string& text);

  std::mutex mutex_;
  std::chrono::steady_clock::time_point period_end_;
  int logged_count_ = 0;
  std::uint64_t suppressed_count_ = 0;
};

struct LogEntry {
  std::chrono::system_clock::time_point time;
  LogLevel level;
  std::string text;
};

// The last warnings and errors, oldest first.
std::vector<LogEntry> get_recent_warnings();

}  // namespace driftd
