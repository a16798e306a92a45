// The control commands that an operator can send to a running service.
#pragma once

#include <filesystem>
#include <string>

#include "daemon/service/service.hpp"

namespace driftd {

enum class ControlCommand { end, name, dark, flat, reference, reload };
constexpr auto get_enum_names(ControlCommand /*unused*/) {
  return make_name_list("end", "name", "dark", "flat", "reference", "reload");
}

// `request` is "COMMAND" or "COMMAND ARGUMENT". Logs and returns a description of its effect.
// Throws, with no side effects, if `request` or the settings at `config_path` are invalid.
std::string execute_control_command(std::string_view request, Service& service,
                                    const std::filesystem::path& config_path);

}  // namespace driftd
