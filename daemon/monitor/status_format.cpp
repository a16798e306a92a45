#include "daemon/monitor/status_format.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include <ctime>
#include <format>
#include <iomanip>
#include <sstream>

#include "daemon/system/log.hpp"
#include "daemon/system/version.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

using StatusJson = nlohmann::ordered_json;

struct CounterField {
  const char* name;
  std::uint64_t FrameCounts::* counter;
  const char* help;
  bool is_monotonic = true;
};

constexpr auto counter_fields = std::to_array<CounterField>({
    {"received", &FrameCounts::received, "Valid frames of any kind"},
    {"written", &FrameCounts::written, "Sample frames that a reader can see"},
    {"calibration", &FrameCounts::calibration, "Darks, flats and skipped frames"},
    {"dropped", &FrameCounts::dropped, "Frames dropped under overload, or refused"},
    {"in_flight", &FrameCounts::in_flight, "Frames received but not yet written", false},
    {"unaligned", &FrameCounts::unaligned, "Written frames whose status is not aligned"},
    {"miscalibrated", &FrameCounts::miscalibrated, "Sample frames whose calibration status is not suitable"},
    {"skipped", &FrameCounts::skipped, "Frames that the sender marked to be skipped"},
    {"refused", &FrameCounts::refused, "Darks and flats beyond the limits of a median"},
    {"late", &FrameCounts::late, "Frames that arrived too late to be reordered"},
    {"rejected", &FrameCounts::rejected, "Messages rejected"},
    {"missing", &FrameCounts::missing, "Frames expected but not received", false},
});

// File names need not be UTF-8.
std::string serialise_json(const StatusJson& report) {
  return report.dump(-1, ' ', false, StatusJson::error_handler_t::replace);
}

StatusJson to_json_or_null(const std::optional<double>& value) { return value ? StatusJson(*value) : StatusJson(); }

StatusJson make_registration_json(const FrameLabel& label, const RegistrationResult& registration) {
  const auto& matrix = registration.transform.matrix;
  return {{"series", label.series_number},
          {"frame", label.frame_number},
          {"received", to_unix_seconds(label.receive_time)},
          {"status", get_enum_name(registration.status)},
          {"shift_x", registration.shift.x},
          {"shift_y", registration.shift.y},
          {"transform", {{matrix[0], matrix[1], matrix[2]}, {matrix[3], matrix[4], matrix[5]}}},
          {"uncertainty", registration.uncertainty},
          {"correlation", registration.correlation},
          {"inliers", registration.inlier_count},
          {"method", get_enum_name(registration.method)},
          {"model", get_enum_name(registration.model)},
          {"reference", registration.reference_index}};
}

std::string format_disk_status(const StatusJson& report) {
  if (report.at("state") == get_enum_name(ServiceState::starting)) return "not yet known";
  const StatusJson& disk = report.at("disk");
  if (disk.at("free_bytes").is_null()) return "not accessible";
  std::string text = std::format("{:.1f} GB free", disk.at("free_bytes").get<double>() / 1e9);
  if (disk.at("seconds_left").is_null()) return text;
  const double minutes = disk.at("seconds_left").get<double>() / 60;
  return text + (minutes < 120 ? std::format(", full in {:.0f} min", minutes)
                               : std::format(", full in {:.0f} h", minutes / 60));
}

// std::chrono::current_zone ignores TZ, and throws where there is no time zone database.
std::string format_local_time(std::time_t time) {
  std::tm calendar{};
  localtime_r(&time, &calendar);
  return (std::ostringstream() << std::put_time(&calendar, "%F %T")).str();
}

}  // namespace

std::string format_status_json(const ServiceStatus& status) {
  StatusJson frames;
  for (const CounterField& field : counter_fields) frames[field.name] = status.frames.*field.counter;
  StatusJson warnings = StatusJson::array();
  for (const LogEntry& entry : get_recent_warnings()) {
    warnings.push_back({{"time", to_unix_seconds(entry.time)}, {"text", entry.text}});
  }
  const ThroughputRates& rates = status.rates;
  return serialise_json({
      {"ready", status.is_ready()},
      {"healthy", status.is_healthy()},
      {"state", get_enum_name(status.state)},
      {"trouble", status.error_message},
      {"version", get_version()},
      {"pid", getpid()},
      {"uptime_s", status.uptime_s},
      {"frames", frames},
      {"series", status.series_count},
      {"rates",
       {{"received", rates.received},
        {"written", rates.written},
        {"bytes_in", rates.bytes_in},
        {"bytes_out", rates.bytes_out}}},
      {"senders", status.sender_count},
      {"queue_fill", status.queue_fill},
      {"device", {{"name", status.device.name}, {"gpu", status.device.is_gpu}}},
      {"file", status.file.string()},
      {"disk",
       {{"free_bytes", to_json_or_null(status.disk_free_bytes)},
        {"seconds_left", to_json_or_null(status.disk_seconds_left)}}},
      {"control", status.control_socket_path.string()},
      {"warnings", warnings},
  });
}

std::string format_series_json(const SeriesView& view) {
  StatusJson drift = StatusJson::array();
  for (const DriftSpan& span : view.drift.get_spans()) {
    drift.push_back({span.first_number, span.last_number, span.frame_count, span.unaligned_count, span.x.min,
                     span.x.max, span.y.min, span.y.max});
  }
  return serialise_json(
      {{"latest", drift.empty() ? StatusJson() : make_registration_json(view.latest, view.registration)},
       {"age_s", to_unix_seconds(std::chrono::system_clock::now()) - to_unix_seconds(view.latest.receive_time)},
       {"pictured", view.thumbnail_frame_number},
       {"drift", drift}});
}

std::string format_registration_json(const FrameLabel& label, const RegistrationResult& registration) {
  return serialise_json(make_registration_json(label, registration));
}

std::string format_prometheus_metrics(const ServiceStatus& status) {
  std::string text;
  const auto add_metric = [&](const std::string& name, std::string_view help, auto value) {
    text += std::format("# HELP driftd_{0} {1}\n# TYPE driftd_{0} {2}\ndriftd_{0} {3}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge", value);
  };
  for (const CounterField& field : counter_fields) {
    add_metric(std::format("frames_{}{}", field.name, field.is_monotonic ? "_total" : ""), field.help,
               status.frames.*field.counter);
  }
  add_metric("series_total", "Series whose file is complete", status.series_count);
  add_metric("healthy", "1 while frames can be received, corrected and written", status.is_healthy() ? 1 : 0);
  add_metric("senders", "Connected senders", status.sender_count);
  add_metric("queue_fill_ratio", "Used fraction of the input queue", status.queue_fill);
  add_metric("device_is_gpu", "0 on a CPU", status.device.is_gpu ? 1 : 0);
  add_metric("uptime_seconds", "Time since the service became ready", status.uptime_s);
  if (status.disk_free_bytes)
    add_metric("disk_free_bytes", "Free space in the output directory", *status.disk_free_bytes);
  return text;
}

std::string format_frame_counts(const FrameCounts& frames) {
  std::vector<std::string> counts;
  for (const CounterField& field : counter_fields) {
    const bool is_always_shown = field.counter == &FrameCounts::received || field.counter == &FrameCounts::written;
    if (is_always_shown || frames.*field.counter > 0)
      counts.push_back(std::format("{} {}", frames.*field.counter, field.name));
  }
  return join_values(counts, ", ");
}

std::string format_terminal_status(const std::string& json) {
  const StatusJson report = StatusJson::parse(json);
  const auto get_escaped_text = [](const StatusJson& value) { return to_printable(value.get<std::string>(), 1000); };
  FrameCounts frames;
  for (const CounterField& field : counter_fields)
    frames.*field.counter = report.at("frames").value(field.name, std::uint64_t{0});
  const StatusJson& rates = report.at("rates");
  std::string text = std::format(
      "state    {} {}\ndevice   {}\nframes   {}\nrate     {:.1f} frames/s in, {:.1f} written ({:.1f} MB/s)\n"
      "input    {} connected, queue {:.0f}% full\nfile     {}\ndisk     {}\n",
      get_escaped_text(report.at("state")), get_escaped_text(report.at("trouble")),
      get_escaped_text(report.at("device").at("name")), format_frame_counts(frames), rates.at("received").get<double>(),
      rates.at("written").get<double>(), rates.at("bytes_out").get<double>() / 1e6, report.at("senders").get<int>(),
      100 * report.at("queue_fill").get<double>(), get_escaped_text(report.at("file")), format_disk_status(report));
  for (const StatusJson& warning : report.at("warnings")) {
    text += std::format("warning  {} {}\n", format_local_time(warning.at("time").get<std::time_t>()),
                        get_escaped_text(warning.at("text")));
  }
  return text;
}

ControlAddress parse_control_address(const std::string& json) {
  const StatusJson report = StatusJson::parse(json);
  return {report.at("control").get<std::string>(), report.at("pid").get<pid_t>()};
}

bool is_healthy(const std::string& json) { return StatusJson::parse(json).at("healthy"); }

}  // namespace driftd
