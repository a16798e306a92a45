#include "daemon/config/config_section.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <fstream>

#include "daemon/config/spelling.hpp"
#include "daemon/config/yaml.hpp"
#include "daemon/system/log.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {

struct ConfigSection::Source {
  std::string name;
  std::filesystem::path base_directory;
  YamlNode root;
  std::vector<YamlNode> overrides;  // scalars with dotted keys
};

namespace {

using YamlKind = YamlNode::Kind;

const YamlNode absent_yaml_node{};

bool is_scalar_or_list(const YamlNode& node) { return node.kind == YamlKind::scalar || node.kind == YamlKind::list; }

template <class Number>
std::optional<Number> parse_yaml_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// YAML puts a dot before inf and nan.
std::optional<double> parse_yaml_float(std::string text) {
  if (const std::size_t dot_index = text.find('.'); dot_index < 2 && text.find_first_of("iInN") == dot_index + 1)
    text.erase(dot_index, 1);
  return parse_yaml_number<double>(text);
}

std::string format_yaml_number(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value > 0 ? ".inf" : "-.inf";
  return std::format("{}", value);
}

std::string format_yaml_value(const YamlNode& node) {
  if (node.kind == YamlKind::scalar) return node.text;
  if (node.kind == YamlKind::null) return "";
  if (node.kind == YamlKind::mapping) return "{...}";
  std::vector<std::string> items;
  for (const YamlNode& item : node.children) items.push_back(format_yaml_value(item));
  return std::format("[{}]", join_values(items, ", "));
}

}  // namespace

bool ConfigSection::KeyRecord::has_value() const {
  return node->kind != YamlKind::null ||
         (subsection && std::ranges::any_of(subsection->records_, &KeyRecord::has_value));
}

ConfigSection::ConfigSection(std::shared_ptr<const Source> source, const YamlNode& node, std::string prefix)
    : source_(std::move(source)), line_(node.line), prefix_(std::move(prefix)) {
  for (const YamlNode& child : node.children) {
    records_.push_back({child.key, &child});
    if (child.kind == YamlKind::mapping) get_or_add_subsection(records_.back());
  }
}

ConfigSection ConfigSection::load(const std::filesystem::path& file, const ConfigOverrides& overrides) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(max_yaml_bytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (stream.fail() && !stream.eof()) {
    throw SettingsError(std::format("cannot read {}: {}", file.string(), std::generic_category().message(errno)));
  }
  text.resize(stream.gcount());
  return parse(text, file, overrides);
}

ConfigSection ConfigSection::parse(std::string_view yaml, const std::filesystem::path& file,
                                   const ConfigOverrides& overrides) {
  std::vector<YamlNode> override_nodes;
  override_nodes.reserve(overrides.size());
  for (const auto& [key, value] : overrides)
    override_nodes.push_back({.kind = YamlKind::scalar, .key = key, .text = value});
  const auto source =
      std::make_shared<const Source>(Source{file.string(), std::filesystem::absolute(file).parent_path(),
                                            parse_yaml(yaml, file.string()), std::move(override_nodes)});
  if (is_scalar_or_list(source->root)) {
    throw SettingsError(std::format("{}:{}: \"{}\": expected lines of the form \"key: value\"", source->name,
                                    source->root.line, to_printable(format_yaml_value(source->root))));
  }
  ConfigSection root(source, source->root, "");
  for (const YamlNode& node : source->overrides) root.bind_override(node.key, node);
  return root;
}

ConfigSection& ConfigSection::get_section(std::string_view key) {
  if (const YamlNode* node = find_node(key); node && is_scalar_or_list(*node))
    reject_value(key, "must be a section, with \"key: value\" lines indented below it");
  return get_or_add_subsection(get_or_add_record(key));
}

bool ConfigSection::has_key(std::string_view key) {
  KeyRecord& record = get_or_add_record(key);
  record.is_known = true;
  return record.has_value();
}

void ConfigSection::require_key(std::string_view key, std::string_view example) {
  if (has_key(key)) return;
  if (const auto misspelt_key = find_nearest_word(key, list_keys(false))) {
    throw SettingsError(std::format("{}: unknown key; did you mean {}?",
                                    format_key_location(get_or_add_record(*misspelt_key).node->line, *misspelt_key),
                                    key));
  }
  throw SettingsError(std::format("{} is required, as in \"{}: {}\"", format_key_location(line_, key), key, example));
}

bool ConfigSection::get_bool(std::string_view key, bool default_value) {
  static constexpr auto words = make_name_list("false", "true", "no", "yes", "off", "on");
  const bool value = get_choice_index(key, default_value ? 1 : 0, words) % 2 == 1;
  record_active_value(key, value ? "true" : "false");
  return value;
}

int ConfigSection::get_integer(std::string_view key, int default_value, int min_value, int max_value) {
  std::optional<int> value = default_value;
  if (const YamlNode* node = find_node(key)) {
    const std::string requirement = std::format("must be an integer from {} to {}", min_value, max_value);
    value = parse_yaml_number<int>(read_scalar(key, *node, requirement));
    if (!value || *value < min_value || *value > max_value) reject_value(key, requirement);
  }
  record_active_value(key, std::to_string(*value));
  return *value;
}

double ConfigSection::get_number(std::string_view key, double default_value, double min_value, double max_value) {
  const YamlNode* node = find_node(key);
  const bool keeps_nan = node && std::isnan(default_value) && std::isnan(parse_yaml_float(node->text).value_or(0));
  const double value =
      keeps_nan ? default_value : get_optional_number(key, min_value, max_value).value_or(default_value);
  record_active_value(key, format_yaml_number(value));
  return value;
}

std::optional<double> ConfigSection::get_optional_number(std::string_view key, double min_value, double max_value) {
  const YamlNode* node = find_node(key);
  if (!node) return std::nullopt;
  const std::string requirement = std::format("must be a number from {:g} to {:g}, such as 1.5", min_value, max_value);
  const double value = parse_yaml_float(read_scalar(key, *node, requirement)).value_or(NAN);
  if (std::isnan(value) || value < min_value || value > max_value) reject_value(key, requirement);
  record_active_value(key, format_yaml_number(value));
  return value;
}

std::string ConfigSection::get_string(std::string_view key, std::string_view default_value) {
  const YamlNode* node = find_node(key);
  std::string value = node ? read_scalar(key, *node, "must be a single value") : std::string(default_value);
  if (node || !value.empty()) record_active_value(key, format_yaml_scalar(value));
  return value;
}

std::vector<std::string> ConfigSection::get_strings(std::string_view key, std::vector<std::string> default_value) {
  const YamlNode* node = find_node(key);
  std::vector<std::string> values =
      node ? read_scalars(key, *node, "must be a value or a list") : std::move(default_value);
  std::vector<std::string> items(values.size());
  std::transform(values.begin(), values.end(), items.begin(), format_yaml_scalar);
  if (node || !values.empty()) record_active_value(key, std::format("[{}]", join_values(items, ", ")));
  return values;
}

std::vector<int> ConfigSection::get_integers(std::string_view key, std::vector<int> default_value, int min_value,
                                             int max_value) {
  std::vector<int> values = std::move(default_value);
  const YamlNode* node = find_node(key);
  if (node) {
    const std::string requirement =
        std::format("must contain integers from {} to {}, as in [1, 2]", min_value, max_value);
    values.clear();
    for (const std::string& item : read_scalars(key, *node, requirement)) {
      const std::optional<int> value = parse_yaml_number<int>(item);
      if (!value || *value < min_value || *value > max_value) reject_value(key, requirement);
      values.push_back(*value);
    }
  }
  if (node || !values.empty()) record_active_value(key, std::format("[{}]", join_values(values, ", ")));
  return values;
}

std::optional<Region> ConfigSection::get_region(std::string_view key) {
  if (!has_key(key)) return std::nullopt;
  const std::vector<int> values = get_integers(key, {}, 0, max_frame_side);
  if (values.size() != 4 || values[2] == 0 || values[3] == 0) {
    reject_value(key, "must be [first row, first column, rows, columns], with at least one row and one column");
  }
  return Region{values[0], values[1], {values[2], values[3]}};
}

std::filesystem::path ConfigSection::get_path(std::string_view key) {
  if (!has_key(key)) return {};
  const std::string value = get_string(key);
  if (value.empty()) reject_value(key, "must be a path");
  if (value.starts_with("~/")) reject_value(key, "\"~\" is not expanded; use the full path of the home directory");
  std::filesystem::path absolute_path = get_base_directory() / value;
  record_active_value(key, format_yaml_scalar(absolute_path.string()));
  return absolute_path;
}

void ConfigSection::record_default_item(std::string_view key, const std::string& text) {
  get_or_add_record(key) = {.key = std::string(key),
                            .node = &absent_yaml_node,
                            .is_known = true,
                            .active_value = std::format("[{}]", format_yaml_scalar(text)),
                            .default_item = text};
}

std::size_t ConfigSection::get_choice_index(std::string_view key, std::size_t default_value,
                                            std::span<const std::string_view> names) {
  std::size_t index = default_value;
  if (const YamlNode* node = find_node(key)) {
    const std::string requirement = std::format("must be one of {}", join_values(names, ", "));
    const std::string value = to_lower_case(read_scalar(key, *node, requirement));
    const auto is_match = [&](std::string_view name) { return to_lower_case(name) == value; };
    index = std::ranges::find_if(names, is_match) - names.begin();
    if (index == names.size()) reject_value(key, requirement);
  }
  record_active_value(key, format_yaml_scalar(std::string(names[index])));
  return index;
}

const std::filesystem::path& ConfigSection::get_base_directory() const { return source_->base_directory; }

std::string ConfigSection::format_citation(std::string_view key) const {
  const auto record = std::ranges::find(records_, key, &KeyRecord::key);
  if (record == records_.end()) return format_key_location(0, key);
  const std::string value = is_scalar_or_list(*record->node) ? format_yaml_value(*record->node)
                                                             : record->default_item.value_or(record->active_value);
  return format_key_location(record->node->line, key) + (value.empty() ? "" : ": " + to_printable(value));
}

void ConfigSection::reject_value(std::string_view key, std::string_view reason) const {
  throw SettingsError(std::format("{}: {}", format_citation(key), reason));
}

std::map<std::string, std::string> ConfigSection::get_active_values() const {
  std::map<std::string, std::string> values;
  for (const KeyRecord& record : records_) {
    if (!record.active_value.empty()) values[prefix_ + record.key] = record.active_value;
    if (record.subsection) values.merge(record.subsection->get_active_values());
  }
  return values;
}

void ConfigSection::bind_override(std::string_view key, const YamlNode& value) {
  const std::size_t dot_index = key.find('.');
  KeyRecord& record = get_or_add_record(key.substr(0, dot_index));
  if (dot_index == std::string_view::npos) {
    record = {std::string(key), &value};
  } else {
    get_or_add_subsection(record).bind_override(key.substr(dot_index + 1), value);
  }
}

ConfigSection::KeyRecord& ConfigSection::get_or_add_record(std::string_view key) {
  const auto match = std::ranges::find(records_, key, &KeyRecord::key);
  return match != records_.end() ? *match : records_.emplace_back(std::string(key), &absent_yaml_node);
}

ConfigSection& ConfigSection::get_or_add_subsection(KeyRecord& record) {
  if (!record.subsection)
    record.subsection =
        std::make_unique<ConfigSection>(ConfigSection(source_, *record.node, prefix_ + record.key + "."));
  return *record.subsection;
}

const YamlNode* ConfigSection::find_node(std::string_view key) {
  return has_key(key) ? get_or_add_record(key).node : nullptr;
}

void ConfigSection::record_active_value(std::string_view key, std::string yaml) {
  get_or_add_record(key).active_value = std::move(yaml);
}

const std::string& ConfigSection::read_scalar(std::string_view key, const YamlNode& node,
                                              std::string_view requirement) const {
  if (node.kind != YamlKind::scalar) reject_value(key, requirement);
  if (node.text.contains('\0')) reject_value(key, "must not contain a NUL byte");
  return node.text;
}

std::vector<std::string> ConfigSection::read_scalars(std::string_view key, const YamlNode& node,
                                                     std::string_view requirement) const {
  if (node.kind != YamlKind::list) return {read_scalar(key, node, requirement)};
  std::vector<std::string> values;
  for (const YamlNode& item : node.children) values.push_back(read_scalar(key, item, requirement));
  return values;
}

std::vector<std::string_view> ConfigSection::list_keys(bool is_known) const {
  std::vector<std::string_view> keys;
  for (const KeyRecord& record : records_) {
    if (record.is_known == is_known) keys.emplace_back(record.key);
  }
  return keys;
}

// Returns the dotted path of a known key named `key`, or "". Used to suggest the section for a misplaced key.
std::string ConfigSection::find_qualified_key(std::string_view key) const {
  for (const KeyRecord& record : records_) {
    if (!record.is_known) continue;
    if (record.key == key) return prefix_ + record.key;
    if (!record.subsection) continue;
    if (std::string nested_key = record.subsection->find_qualified_key(key); !nested_key.empty()) return nested_key;
  }
  return "";
}

void ConfigSection::reject_unknown_keys(Depth depth, const ConfigSection& root) const {
  for (const KeyRecord& record : records_) {
    if (record.is_known) {
      if (record.subsection && depth == Depth::recursive) record.subsection->reject_unknown_keys(depth, root);
      continue;
    }
    const std::vector<std::string_view> known_keys = list_keys(true);
    std::string suggestion = root.find_qualified_key(record.key);
    if (suggestion.empty()) suggestion = find_nearest_word(record.key, known_keys).value_or("");
    throw SettingsError(std::format(
        "{}: unknown key{} The keys here are {}", format_key_location(record.node->line, record.key),
        suggestion.empty() ? "." : std::format("; did you mean {}?", suggestion), join_values(known_keys, ", ")));
  }
}

std::string ConfigSection::format_active_yaml(const std::string& indent) const {
  std::string yaml;
  for (const KeyRecord& record : records_) {
    const std::string nested_yaml = record.subsection ? record.subsection->format_active_yaml(indent + "  ") : "";
    const std::string value = record.active_value.empty() ? "\n" + nested_yaml : " " + record.active_value + "\n";
    if (value != "\n") yaml += std::format("{}{}:{}", indent, format_yaml_scalar(record.key), value);
  }
  return yaml;
}

std::string ConfigSection::format_key_location(int line, std::string_view key) const {
  return std::format("{}{}: {}{}", source_->name, line > 0 ? std::format(":{}", line) : "", prefix_, to_printable(key));
}

}  // namespace driftd
