#include "daemon/service/control_commands.hpp"

#include <charconv>
#include <format>

#include "daemon/system/log.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

constexpr std::int64_t max_calibration_frame_count = 100000;

std::string request_calibration_frames(Service& service, FrameKind kind, std::string_view count_text) {
  std::int64_t frame_count = 0;
  const char* end = std::from_chars(count_text.data(), count_text.data() + count_text.size(), frame_count).ptr;
  if (end != count_text.data() + count_text.size() || frame_count < 1 || frame_count > max_calibration_frame_count) {
    throw std::invalid_argument(std::format("{} takes a frame count from 1 to {}, not \"{}\"", get_enum_name(kind),
                                            max_calibration_frame_count, to_printable(count_text)));
  }
  service.get_source().override_next_kinds({kind, frame_count});
  return std::format("the next {} frames are taken as {}s", frame_count, get_enum_name(kind));
}

std::string reload_config_file(Service& service, const std::filesystem::path& config_path) {
  try {
    return "settings reloaded; " + service.reload_settings(read_settings(ConfigSection::load(config_path)));
  } catch (const std::exception& error) {
    const std::string message = std::format("reload failed, the old settings stay active: {}", error.what());
    log_line(LogLevel::error, message);
    throw SettingsError(message);
  }
}

std::string dispatch_control_command(ControlCommand command, std::string_view argument, Service& service,
                                     const std::filesystem::path& config_path) {
  switch (command) {
    case ControlCommand::end:
      service.get_source().end_series();
      return "the series ends after the frames received so far";
    case ControlCommand::name:
      service.get_source().set_next_series_name(std::string(argument));
      return std::format("the next series is named {}", to_printable(argument));
    case ControlCommand::dark:
      return request_calibration_frames(service, FrameKind::dark, argument);
    case ControlCommand::flat:
      return request_calibration_frames(service, FrameKind::flat, argument);
    case ControlCommand::reference:
      service.request_reference();
      return "the next usable frame becomes the reference";
    default:
      return reload_config_file(service, config_path);
  }
}

}  // namespace

std::string execute_control_command(std::string_view request, Service& service,
                                    const std::filesystem::path& config_path) {
  const std::string_view command_name = request.substr(0, request.find(' '));
  const std::string_view argument = request.substr(std::min(command_name.size() + 1, request.size()));
  const std::optional<ControlCommand> command = parse_enum_name<ControlCommand>(command_name);
  if (!command) {
    throw std::invalid_argument(std::format("unknown command \"{}\"; the commands are {}", to_printable(command_name),
                                            join_values(get_enum_names(ControlCommand{}), ", ")));
  }
  const bool takes_argument =
      command == ControlCommand::name || command == ControlCommand::dark || command == ControlCommand::flat;
  if (takes_argument == argument.empty()) {
    throw std::invalid_argument(std::format("{} takes {} argument", command_name, takes_argument ? "an" : "no"));
  }
  std::string response = dispatch_control_command(*command, argument, service, config_path);
  log_info("operator: {}", response);
  return response;
}

}  // namespace driftd
