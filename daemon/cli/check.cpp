#include <format>
#include <print>

#include "daemon/cli/commands.hpp"
#include "daemon/processing/environment.hpp"
#include "daemon/service/self_test.hpp"
#include "daemon/writer/series_writer.hpp"

namespace driftd {
namespace {

struct CheckArguments {
  std::string config_path;
  bool prints_settings = false;
};

void report_passed(std::string_view check_name, const std::string& detail) {
  std::print("ok  {:<10}{}\n", check_name, detail);
  std::fflush(stdout);
}

// Does not create `directory`: it would belong to the invoking user, and the service user might lack write permission.
void check_output(const std::filesystem::path& directory) {
  std::filesystem::path existing_ancestor = directory;
  while (!std::filesystem::exists(existing_ancestor)) existing_ancestor = existing_ancestor.parent_path();
  require_writable_directory(existing_ancestor);
  report_passed("output", std::format("{}, {:.1f} GB free", directory.string(),
                                      static_cast<double>(std::filesystem::space(existing_ancestor).available) / 1e9));
}

void report_calibration(const CalibrationSet& calibration_set) {
  for (const SharedCalibrationImage& calibration_image :
       {calibration_set.dark, calibration_set.flat, calibration_set.later_flat, calibration_set.flat_dark,
        calibration_set.mask}) {
    if (!calibration_image) continue;
    const Shape shape = calibration_image->image->shape;
    report_passed(get_enum_name(calibration_image->role),
                  std::format("{}: {} of {} x {} pixels", calibration_image->source, calibration_image->frame_count,
                              shape.row_count, shape.column_count));
  }
}

void check_device(const Settings& settings) {
  const PipelineOptions options = make_pipeline_options(settings);
  Pipeline pipeline(options);
  preallocate_buffers(pipeline, settings);
  report_passed("device", options.device.name);
  const SelfTestResult self_test = run_self_test(pipeline);
  report_passed("self-test", std::format("a known drift is found to {:.3f} px, intensities to {:.1g}",
                                         self_test.drift_error, self_test.intensity_error));
}

int check_config(const CheckArguments& arguments) {
  const Settings settings = read_settings(ConfigSection::load(arguments.config_path));
  if (arguments.prints_settings) {
    std::print("{}", settings.yaml);
    return 0;
  }
  report_passed("settings", arguments.config_path);
  report_calibration(settings.calibration);
  check_output(settings.output.directory);
  check_device(settings);
  return 0;
}

}  // namespace

void add_check_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<CheckArguments>();
  CLI::App& command = *program.add_subcommand(
      "check", "Validate the settings, the files they name and the device, without opening a socket");
  command.add_option("CONFIG", arguments->config_path, "The settings file")->required();
  command.add_flag("--print", arguments->prints_settings, "Only print the effective settings, defaults included");
  command.callback([arguments, &exit_status] { exit_status = check_config(*arguments); });
}

}  // namespace driftd
