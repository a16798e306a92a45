#include "daemon/benchmark/report.hpp"

#include <nlohmann/json.hpp>

#include <format>

#include "daemon/system/version.hpp"

namespace driftd {
namespace {

constexpr std::string_view benchmark_row_format = "{:<44} {:>11} {:>9} {:>9} {:>9} {:>9} {:>5} {:>5}  {}\n";

std::string format_optional_count(const std::optional<std::int64_t>& count) {
  return count ? std::to_string(*count) : "";
}

}  // namespace

std::string format_benchmark_heading(const DeviceInfo& device) {
  return std::format("driftd {} on {} (driver {})\n", get_version(), device.name, device.driver) +
         std::format(benchmark_row_format, "", "size", "ms", "frames/s", "error px", "unaligned", "lost", "wrong", "");
}

std::string format_benchmark_row(const BenchmarkRow& row) {
  const bool has_frames = row.shape.get_pixel_count() > 0;
  std::string text = std::format(
      benchmark_row_format, row.name,
      has_frames ? std::format("{}x{}", row.shape.row_count, row.shape.column_count) : "",
      std::format("{:.3f}", row.milliseconds), has_frames ? std::format("{:.0f}", 1000 / row.milliseconds) : "",
      row.error_px ? std::format("{:.4f}", *row.error_px) : "", format_optional_count(row.unaligned_count),
      format_optional_count(row.lost_count), format_optional_count(row.wrong_count), row.note);
  std::multimap<double, std::string, std::greater<>> stages;
  for (const auto& [name, milliseconds] : row.stage_milliseconds) stages.emplace(milliseconds, name);
  for (const auto& [milliseconds, name] : stages) text += std::format("  {:<54} {:>10.4f}\n", name, milliseconds);
  return text;
}

std::string format_benchmark_json(const DeviceInfo& device, const BenchmarkRows& rows) {
  nlohmann::ordered_json json{{"version", get_version()}, {"device", device.name}, {"driver", device.driver}};
  for (const BenchmarkRow& row : rows) {
    nlohmann::ordered_json entry{{"name", row.name},
                                 {"rows", row.shape.row_count},
                                 {"columns", row.shape.column_count},
                                 {"ms", row.milliseconds}};
    if (row.error_px) entry["error_px"] = *row.error_px;
    if (row.unaligned_count) entry["unaligned"] = *row.unaligned_count;
    if (row.lost_count) entry["lost"] = *row.lost_count;
    if (row.wrong_count) entry["wrong"] = *row.wrong_count;
    if (!row.note.empty()) entry["note"] = row.note;
    if (!row.stage_milliseconds.empty()) entry["stage_ms"] = row.stage_milliseconds;
    json["rows"].push_back(entry);
  }
  return json.dump(2) + "\n";
}

}  // namespace driftd
