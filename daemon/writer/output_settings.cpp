#include "daemon/writer/output_settings.hpp"

#include <limits>

namespace driftd {
namespace {

constexpr double max_float = std::numeric_limits<float>::max();

std::optional<ValueRange> read_value_range(ConfigSection& output) {
  const bool is_scaled = output.get_choice_index("type", 0, make_name_list("float32", "uint16")) == 1;
  ConfigSection& range = output.get_section("range");
  const auto minimum = range.get_optional_number("min", -max_float, max_float);
  const auto maximum = range.get_optional_number("max", -max_float, max_float);
  if (!is_scaled && (minimum || maximum)) output.reject_value("range", "requires output.type: uint16");
  if (!is_scaled) return std::nullopt;
  if (!minimum || !maximum) output.reject_value("type", "uint16 requires output.range, such as {min: 0, max: 1.5}");
  if (static_cast<float>(*maximum) <= static_cast<float>(*minimum))
    range.reject_value("max", "must be greater than min");
  return ValueRange{*minimum, *maximum};
}

}  // namespace

OutputSettings read_output_settings(ConfigSection& output) {
  OutputSettings settings;
  output.require_key("directory", "out");
  settings.directory = output.get_path("directory");
  ResampleOptions& resample = settings.resample;
  resample.interpolation = output.get_enum("interpolation", resample.interpolation);
  resample.margin = output.get_integer("margin", resample.margin, 0, max_frame_side / 4);
  resample.fill = static_cast<float>(output.get_number("fill", resample.fill, -max_float, max_float));
  settings.keep_raw = output.get_bool("keep_raw", settings.keep_raw);
  settings.compression = output.get_enum("compression", settings.compression);
  settings.range = read_value_range(output);
  settings.single_file_mib = output.get_integer("single_file_mib", settings.single_file_mib, 0, 1 << 20);
  return settings;
}

}  // namespace driftd
