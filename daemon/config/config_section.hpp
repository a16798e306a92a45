// Typed access to a YAML settings file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/core/image.hpp"

namespace driftd {

struct YamlNode;

// The message gives the file, line, key, value and allowed values.
class SettingsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A value that takes precedence over the file's, as for a command-line option.
struct ConfigOverride {
  std::string key;  // dotted: output.directory
  std::string value;
};
using ConfigOverrides = std::vector<ConfigOverride>;

// Reads one mapping of an immutable YAML tree, and keeps a record of the reading: each non-const getter marks `key` as
// known, records the active value and throws SettingsError for an invalid value. A key with no value counts as absent.
class ConfigSection {
 public:
  static ConfigSection load(const std::filesystem::path& file, const ConfigOverrides& overrides = {});
  // Errors cite `file`, and relative paths are resolved against its directory.
  static ConfigSection parse(std::string_view yaml, const std::filesystem::path& file = "settings",
                             const ConfigOverrides& overrides = {});

  // Owned by this section; empty if absent.
  ConfigSection& get_section(std::string_view key);
  bool has_key(std::string_view key);
  // Throws if the key is absent. `example` is a value to show in the error.
  void require_key(std::string_view key, std::string_view example);

  bool get_bool(std::string_view key, bool default_value);
  int get_integer(std::string_view key, int default_value, int min_value, int max_value);
  // Accepts `.inf` only if it is `min_value` or `max_value`, and `.nan` only if it is `default_value`.
  double get_number(std::string_view key, double default_value, double min_value, double max_value);
  std::optional<double> get_optional_number(std::string_view key, double min_value, double max_value);
  std::string get_string(std::string_view key, std::string_view default_value = "");
  // One value or a list of them.
  std::vector<std::string> get_strings(std::string_view key, std::vector<std::string> default_value = {});
  std::vector<int> get_integers(std::string_view key, std::vector<int> default_value, int min_value, int max_value);
  // [first row, first column, rows, columns]
  std::optional<Region> get_region(std::string_view key);
  // Absolute; empty if absent.
  std::filesystem::path get_path(std::string_view key);

  // For a list `key` that is absent, and whose default the caller holds in typed form: records `text` as its only item.
  void record_default_item(std::string_view key, const std::string& text);

  // The index of the value in `names`, compared case-insensitively.
  std::size_t get_choice_index(std::string_view key, std::size_t default_value,
                               std::span<const std::string_view> names);
  template <class Enum>
  Enum get_enum(std::string_view key, Enum default_value) {
    return static_cast<Enum>(
        get_choice_index(key, static_cast<std::size_t>(default_value), get_enum_names(default_value)));
  }

  // The absolute directory against which relative paths are resolved.
  const std::filesystem::path& get_base_directory() const;

  // "FILE:LINE: KEY: VALUE"
  std::string format_citation(std::string_view key) const;
  // Throws SettingsError with the citation of `key` and `reason`.
  [[noreturn]] void reject_value(std::string_view key, std::string_view reason) const;
  // Runs `action`, such as loading the file that `key` names. Rethrows its exception as a SettingsError citing `key`.
  template <class Action>
  decltype(auto) run_with_key_context(std::string_view key, Action&& action) const {
    try {
      return action();
    } catch (const SettingsError&) {
      throw;
    } catch (const std::exception& error) {
      reject_value(key, error.what());
    }
  }

  // Throws for the first key that no getter has queried.
  enum class Depth { shallow, recursive };
  void reject_unknown_keys(Depth depth = Depth::recursive) const { reject_unknown_keys(depth, *this); }
  // The active values of this section and its subsections, as YAML that round-trips.
  std::string to_yaml() const { return format_active_yaml(""); }
  // The active values by dotted key.
  std::map<std::string, std::string> get_active_values() const;

 private:
  struct Source;

  struct KeyRecord {
    std::string key;
    const YamlNode* node;                     // in `source_`, or a null node if the key is absent
    bool is_known = false;                    // a getter has queried this key
    std::string active_value;                 // as YAML; empty for sections
    std::optional<std::string> default_item;  // errors cite it in place of `active_value`
    std::unique_ptr<ConfigSection> subsection;

    bool has_value() const;
  };

  ConfigSection(std::shared_ptr<const Source> source, const YamlNode& node, std::string prefix);

  void bind_override(std::string_view key, const YamlNode& value);
  KeyRecord& get_or_add_record(std::string_view key);
  ConfigSection& get_or_add_subsection(KeyRecord& record);
  // Marks `key` as known. Returns null if it has no value.
  const YamlNode* find_node(std::string_view key);
  void record_active_value(std::string_view key, std::string yaml);

  const std::string& read_scalar(std::string_view key, const YamlNode& node, std::string_view requirement) const;
  std::vector<std::string> read_scalars(std::string_view key, const YamlNode& node, std::string_view requirement) const;
  std::vector<std::string_view> list_keys(bool is_known) const;
  std::string find_qualified_key(std::string_view key) const;
  void reject_unknown_keys(Depth depth, const ConfigSection& root) const;
  std::string format_active_yaml(const std::string& indent) const;
  std::string format_key_location(int line, std::string_view key) const;

  std::shared_ptr<const Source> source_;
  int line_;
  std::string prefix_;
  std::vector<KeyRecord> records_;  // the file's keys, then the overrides, then other keys in query order
};

}  // namespace driftd
