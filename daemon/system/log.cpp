#include "daemon/system/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/sinks/systemd_sink.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <format>
#include <utility>

namespace driftd {
namespace {

constexpr std::size_t max_log_line_bytes = 4000;
constexpr std::size_t max_recent_warning_count = 20;
constexpr int max_entries_per_period = 5;
constexpr std::chrono::seconds throttle_period{10};

// A shell under systemd inherits JOURNAL_STREAM too, so compare its device and inode with those of stderr.
bool is_stderr_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream && fstat(STDERR_FILENO, &status) == 0 && std::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

spdlog::sink_ptr make_output_sink() {
  if (is_stderr_journal()) return std::make_shared<spdlog::sinks::systemd_sink_mt>();
  const auto sink = std::make_shared<spdlog::sinks::stderr_color_sink_mt>();
  sink->set_pattern("%Y-%m-%d %T.%e %^%l%$: %v");
  return sink;
}

struct LogState {
  LogState() { warnings->set_level(spdlog::level::warn); }

  spdlog::sink_ptr output = make_output_sink();
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> warnings =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(max_recent_warning_count);
  spdlog::logger logger{"driftd", {output, warnings}};
};

LogState& get_log_state() {
  static LogState state;
  return state;
}

spdlog::level::level_enum to_spdlog_level(LogLevel level) {
  return std::array{spdlog::level::info, spdlog::level::warn, spdlog::level::err}.at(static_cast<std::size_t>(level));
}

// The length of the well-formed UTF-8 character that starts `text`; 0 if there is none, or it is a control character.
std::size_t get_printable_length(std::string_view text) {
  const auto get_byte = [&](std::size_t index) {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
  };
  const unsigned lead_byte = get_byte(0);
  if (lead_byte < 0xc2 || lead_byte > 0xf4) return lead_byte >= 0x20 && lead_byte < 0x7f ? 1 : 0;
  const std::size_t length = lead_byte < 0xe0 ? 2 : lead_byte < 0xf0 ? 3 : 4;
  unsigned code_point = lead_byte & (0x7fU >> length);
  for (std::size_t index = 1; index < length; ++index) {
    if ((get_byte(index) & 0xc0U) != 0x80) return 0;
    code_point = code_point << 6U | (get_byte(index) & 0x3fU);
  }
  const unsigned min_code_point = std::array{0xa0U, 0x800U, 0x10000U}.at(length - 2);
  return code_point >= min_code_point && code_point <= 0x10ffff && (code_point < 0xd800 || code_point > 0xdfff) ? length
                                                                                                                : 0;
}

}  // namespace

std::string to_printable(std::string_view text, std::size_t max_bytes) {
  std::string escaped;
  while (!text.empty() && escaped.size() < max_bytes) {
    const std::size_t length = get_printable_length(text);
    escaped += length > 0 ? text.substr(0, length) : std::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text.empty() ? escaped : escaped + "...";
}

void log_line(LogLevel level, std::string_view text) {
  get_log_state().logger.log(to_spdlog_level(level), spdlog::string_view_t(to_printable(text, max_log_line_bytes)));
}

void set_log_level(LogLevel level) { get_log_state().output->set_level(to_spdlog_level(level)); }

std::optional<std::uint64_t> ThrottledLog::try_acquire() {
  const std::lock_guard lock(mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= period_end_) {
    period_end_ = now + throttle_period;
    logged_count_ = 0;
  }
  if (logged_count_ == max_entries_per_period) {
    ++suppressed_count_;
    return std::nullopt;
  }
  ++logged_count_;
  return std::exchange(suppressed_count_, 0);
}

void ThrottledLog::write_entry(std::uint64_t suppressed_count, const std::string& text) {
  log_line(LogLevel::warning,
           suppressed_count == 0 ? text : std::format("{} ({} earlier warnings suppressed)", text, suppressed_count));
}

std::vector<LogEntry> get_recent_warnings() {
  std::vector<LogEntry> entries;
  for (const auto& message : get_log_state().warnings->last_raw()) {
    entries.push_back({message.time,
                       message.level == spdlog::level::warn ? LogLevel::warning : LogLevel::error,
                       {message.payload.begin(), message.payload.end()}});
  }
  return entries;
}

}  // namespace driftd
