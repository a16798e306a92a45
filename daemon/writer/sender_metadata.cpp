#include "daemon/writer/sender_metadata.hpp"

#include <algorithm>
#include <cctype>
#include <format>

namespace driftd {
namespace {

// Converts `key` to a valid NeXus name that is not in `used_names`, and inserts it there.
std::string allocate_unique_name(std::string_view key, std::set<std::string>& used_names) {
  constexpr std::size_t max_key_bytes = 58;
  std::string stem(key.substr(0, max_key_bytes));
  const auto is_invalid = [](unsigned char character) { return std::isalnum(character) == 0 && character != '.'; };
  std::ranges::replace_if(stem, is_invalid, '_');
  if (stem.empty() || stem.front() == '.') stem.insert(stem.begin(), '_');
  std::string name = stem;
  for (int suffix_number = 2; !used_names.insert(name).second; ++suffix_number)
    name = std::format("{}_{}", stem, suffix_number);
  return name;
}

}  // namespace

SenderMetadata::SenderMetadata(const Metadata& start) {
  constexpr std::size_t max_start_text_bytes = 64 << 10;
  std::set<std::string> names;
  for (const auto& [key, value] : start) {
    if (start_values_.size() == max_start_values) break;
    Hdf5Value hdf5_value = std::visit([](const auto& alternative) { return Hdf5Value(alternative); }, value);
    if (auto* text = std::get_if<std::string>(&hdf5_value)) text->resize(std::min(text->size(), max_start_text_bytes));
    start_values_.emplace_back(allocate_unique_name(key, names), std::move(hdf5_value));
  }
  omitted_count_ = static_cast<std::int64_t>(start.size() - start_values_.size());
}

template <class Value>
void SenderMetadata::set_cell(const std::string& key, Value value) {
  constexpr std::size_t kind = std::is_same_v<Value, double> ? 0 : std::is_integral_v<Value> ? 1 : 2;
  auto names = columns_.find(key);
  if (names == columns_.end() || names->second[kind].empty()) {
    if (column_names_.size() == max_columns) {
      ++omitted_count_;
      return;
    }
    names = columns_.try_emplace(key).first;
    names->second[kind] = allocate_unique_name(key, column_names_);
  }
  table_.set_cell({names->second[kind]}, value);
}

void SenderMetadata::add_row(const Frame& frame) {
  table_.set_cell({"frame_id"}, frame.number.value_or(0));
  // JSON may encode 1.0 as 1, so integers that a double represents exactly share the floating-point column.
  constexpr std::int64_t max_exact_integer = std::int64_t{1} << 53;
  for (const auto& [key, value] : frame.metadata) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      set_cell(key, std::string_view(*text));
    } else if (const auto* real = std::get_if<double>(&value)) {
      set_cell(key, *real);
    } else if (const std::int64_t integer = std::get<std::int64_t>(value);
               integer >= -max_exact_integer && integer <= max_exact_integer) {
      set_cell(key, static_cast<double>(integer));
    } else {
      set_cell(key, integer);
    }
  }
  table_.end_row();
}

void SenderMetadata::add_to_master(MasterContents& contents) const {
  contents.add_group("/entry/sender", "NXcollection", {{"values_left_out", omitted_count_}});
  contents.add_group("/entry/sender/start", "NXcollection");
  contents.add_group("/entry/sender/headers", "NXcollection");
  for (const auto& [name, hdf5_value] : start_values_) contents.add_value("/entry/sender/start/" + name, hdf5_value);
}

}  // namespace driftd
