#include "daemon/cli/benchmark_arguments.hpp"

#include <format>
#include <sstream>

namespace driftd {
namespace {

Shape parse_frame_shape(const std::string& text) {
  std::istringstream stream(text);
  Shape shape;
  char separator = 'x';
  stream >> shape.row_count;
  shape.column_count = shape.row_count;
  if (!stream.eof()) stream >> separator >> shape.column_count;
  const auto is_valid_length = [](int length) { return length >= 64 && length <= 8192; };
  if (stream.fail() || !stream.eof() || separator != 'x' || !is_valid_length(shape.row_count) ||
      !is_valid_length(shape.column_count)) {
    throw std::invalid_argument(std::format("--size {}: expected N or ROWSxCOLUMNS, each from 64 to 8192", text));
  }
  return shape;
}

}  // namespace

void BenchmarkArguments::add_options(CLI::App& command) {
  command.add_option("CONFIG", config_path, "Settings file; the frames, dark and flat are simulated");
  command.add_option("--device", device, "OpenCL device; overrides the `device` setting");
  command.add_option("--size", sizes,
                     "Frame shape, ROWSxCOLUMNS; default: that of the configured dark or flat, else 2048");
  command.add_option("--seconds", duration_seconds, "Measurement duration per row")
      ->capture_default_str()
      ->check(make_range_validator(0.01, 600));
}

std::vector<BenchmarkSetup> BenchmarkArguments::make_setups() const {
  ConfigOverrides overrides;
  if (!device.empty()) overrides.emplace_back("device", device);
  overrides.emplace_back("output.directory", "unused");
  overrides.emplace_back("monitor.listen", listen_address);
  const Settings settings = read_settings(
      config_path.empty() ? ConfigSection::parse("", "bench", overrides) : ConfigSection::load(config_path, overrides),
      SettingsMode::offline);
  std::vector<BenchmarkSetup> setups;
  setups.reserve(sizes.size());
  for (const std::string& size : sizes) setups.push_back({settings, parse_frame_shape(size), duration_seconds});
  if (setups.empty())
    setups.push_back({settings, settings.get_detector_shape().value_or(Shape{2048, 2048}), duration_seconds});
  return setups;
}

}  // namespace driftd
