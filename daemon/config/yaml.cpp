#include "daemon/config/yaml.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <format>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

#include "daemon/config/config_section.hpp"
#include "daemon/system/log.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_yaml_depth = 16;
constexpr std::size_t max_yaml_node_count = 20000;

// Aliases are copied, and each copy counts against the limits.
class YamlTreeBuilder : public YAML::EventHandler {
 public:
  YamlNode root;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add_node(mark, {}, anchor); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add_node(mark, {.kind = YamlNode::Kind::scalar, .text = value}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor)) throw YAML::ParserException(mark, "an alias cannot be inside its own anchor");
    add_node(mark, *anchors_[anchor], YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_collections_.push_back({add_node(mark, {.kind = YamlNode::Kind::list}, YAML::NullAnchor), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_collections_.push_back({add_node(mark, {.kind = YamlNode::Kind::mapping}, YAML::NullAnchor), anchor});
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    anchors_[open_collections_.back().anchor] = open_collections_.back().node;
    open_collections_.pop_back();
  }

 private:
  struct OpenCollection {
    YamlNode* node;
    YAML::anchor_t anchor;
    std::map<std::string, int> key_lines;
    bool awaits_value = false;
  };

  void count_against_limits(const YAML::Mark& mark, const YamlNode& node, std::size_t depth) {
    byte_count_ += node.key.size() + node.text.size();
    if (depth > max_yaml_depth) throw YAML::ParserException(mark, std::format("nested over {} deep", max_yaml_depth));
    if (++node_count_ > max_yaml_node_count || byte_count_ > max_yaml_bytes) {
      throw YAML::ParserException(
          mark, std::format("over {} values or {} bytes, with aliases expanded", max_yaml_node_count, max_yaml_bytes));
    }
    for (const YamlNode& child : node.children) count_against_limits(mark, child, depth + 1);
  }

  YamlNode* add_node(const YAML::Mark& mark, YamlNode node, YAML::anchor_t anchor) {
    count_against_limits(mark, node, open_collections_.size());
    node.line = mark.line + 1;
    return anchors_[anchor] =
               open_collections_.empty() ? add_root(mark, std::move(node)) : add_child(mark, std::move(node));
  }

  YamlNode* add_root(const YAML::Mark& mark, YamlNode node) {
    if (node.kind == YamlNode::Kind::null) return &root;
    if (root.kind != YamlNode::Kind::null) throw YAML::ParserException(mark, "a second document; only one is allowed");
    return &(root = std::move(node));
  }

  YamlNode* add_child(const YAML::Mark& mark, YamlNode node) {
    OpenCollection& parent = open_collections_.back();
    std::list<YamlNode>& siblings = parent.node->children;
    if (parent.node->kind == YamlNode::Kind::list) return &siblings.emplace_back(std::move(node));
    if (std::exchange(parent.awaits_value, !parent.awaits_value)) {
      node.key = siblings.back().key;
      node.line = siblings.back().line;
      return &(siblings.back() = std::move(node));
    }
    if (node.kind != YamlNode::Kind::scalar) throw YAML::ParserException(mark, "a key must be a scalar");
    if (const auto [first, is_inserted] = parent.key_lines.emplace(node.text, node.line); !is_inserted) {
      throw YAML::ParserException(mark, std::format("{} is given twice; first on line {}", node.text, first->second));
    }
    node.key = node.text;
    return &siblings.emplace_back(std::move(node));
  }

  std::vector<OpenCollection> open_collections_;
  std::map<YAML::anchor_t, YamlNode*> anchors_;
  std::size_t node_count_ = 0;
  std::size_t byte_count_ = 0;
};

std::string_view get_yaml_line(std::string_view text, int line_index) {
  for (; line_index > 0; --line_index) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find_first_of("\r\n"));
}

// Returns an error message suffix for invisible characters that break parsing, or "".
std::string_view get_whitespace_hint(std::string_view text, std::string_view line) {
  if (line.starts_with('\t')) return "; indent with spaces, not tabs";
  if (text.contains("\u00a0")) return "; the file has no-break spaces, which are not spaces to YAML";
  if (text.contains('\r') && !text.contains('\n')) return "; lines must end in LF or CRLF, not CR alone";
  return "";
}

}  // namespace

YamlNode parse_yaml(std::string_view text, std::string_view file) {
  if (text.size() > max_yaml_bytes) {
    throw SettingsError(std::format("{}: over {} bytes, too large for a settings file", file, max_yaml_bytes));
  }
  std::istringstream stream{std::string(text)};
  YamlTreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const std::string_view line = get_yaml_line(text, error.mark.line);
    throw SettingsError(std::format("{}:{}: {}, in \"{}\"{}", file, error.mark.line + 1, to_printable(error.msg),
                                    to_printable(line), get_whitespace_hint(text, line)));
  }
  return std::move(builder.root);
}

std::string format_yaml_scalar(const std::string& text) {
  YAML::Emitter emitter;
  emitter << YAML::Flow << YAML::BeginSeq << text << YAML::EndSeq;  // quoted so that it is also valid in a list
  return {emitter.c_str() + 1, emitter.size() - 2};
}

}  // namespace driftd
