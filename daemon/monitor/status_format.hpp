// Formats the service's status as JSON, as Prometheus metrics and for the terminal.
#pragma once

#include <string>

#include "daemon/events/service_status.hpp"
#include "daemon/monitor/live_view.hpp"

namespace driftd {

std::string format_status_json(const ServiceStatus& status);
std::string format_series_json(const SeriesView& view);
std::string format_registration_json(const FrameLabel& label, const RegistrationResult& registration);
std::string format_prometheus_metrics(const ServiceStatus& status);

// "12 received, 10 written", and the other counts that are not 0.
std::string format_frame_counts(const FrameCounts& frames);

// For clients: `json` is the output of format_status_json. These throw if it is malformed.
std::string format_terminal_status(const std::string& json);
ControlAddress parse_control_address(const std::string& json);
bool is_healthy(const std::string& json);

}  // namespace driftd
