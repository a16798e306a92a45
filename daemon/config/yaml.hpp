// A YAML document as a plain tree, parsed with limits on size, depth and node count.
#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>

namespace driftd {

inline constexpr std::size_t max_yaml_bytes = 1 << 20;

struct YamlNode {
  enum class Kind { null, scalar, list, mapping };

  Kind kind = Kind::null;
  std::string key;  // in the parent mapping
  int line = 0;     // 1-based; 0 if the node is not from the file
  std::string text;
  std::list<YamlNode> children;  // std::list, so that insertion keeps pointers valid
};

// Throws SettingsError for bad syntax, a duplicate key, or a document that exceeds the limits.
YamlNode parse_yaml(std::string_view text, std::string_view file);

// Returns a YAML scalar that parses to `text`, quoted if necessary.
std::string format_yaml_scalar(const std::string& text);

}  // namespace driftd
