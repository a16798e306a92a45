#include "daemon/readers/file_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <format>
#include <stdexcept>

#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

// Zero-pads each digit sequence to a fixed width, so that lexicographic order is numeric order.
std::string make_natural_sort_key(const std::string& name) {
  constexpr std::size_t padded_width = 24;
  std::string key;
  for (std::size_t index = 0; index < name.size();) {
    const std::size_t digit_count = std::min(name.find_first_not_of("0123456789", index), name.size()) - index;
    if (digit_count > 0) key.append(padded_width - std::min(padded_width, digit_count), '0');
    key.append(name, index, std::max<std::size_t>(digit_count, 1));
    index += std::max<std::size_t>(digit_count, 1);
  }
  return key;
}

bool has_image_extension(const std::filesystem::path& file) {
  const std::string extension = to_lower_case(file.extension().string());
  return extension == ".tif" || extension == ".tiff" || extension == ".edf" || extension == ".npy";
}

}  // namespace

std::vector<std::filesystem::path> find_matching_files(const std::filesystem::path& pattern) {
  const bool is_directory_path = std::filesystem::is_directory(pattern);
  const std::string name_pattern = is_directory_path ? "*" : pattern.filename().string();
  if (!is_directory_path &&
      (std::filesystem::exists(pattern) || name_pattern.find_first_of("*?[") == std::string::npos)) {
    return {pattern};
  }
  const auto directory = is_directory_path ? pattern : std::filesystem::absolute(pattern).parent_path();
  std::vector<std::filesystem::path> matching_files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    const std::string name = entry.path().filename().string();
    const bool is_match = ::fnmatch(name_pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
    if (is_match && !entry.is_directory() && (!is_directory_path || has_image_extension(name))) {
      matching_files.push_back(entry.path());
    }
  }
  if (error) throw std::runtime_error(std::format("cannot list {}: {}", directory.string(), error.message()));
  if (matching_files.empty()) {
    throw std::runtime_error(is_directory_path ? std::format("{} contains no TIFF, EDF or npy file", pattern.string())
                                               : std::format("no file matches {}", pattern.string()));
  }
  sort_in_natural_order(matching_files);
  return matching_files;
}

bool is_numbered_sequence(const std::vector<std::filesystem::path>& files) {
  const auto remove_digits = [](std::string name) {
    std::erase_if(name, [](char character) { return character >= '0' && character <= '9'; });
    return name;
  };
  return std::ranges::adjacent_find(files, std::not_equal_to{}, remove_digits) == files.end();
}

void sort_in_natural_order(std::vector<std::filesystem::path>& files) {
  std::vector<std::pair<std::string, std::filesystem::path>> keyed_files;
  keyed_files.reserve(files.size());
  for (const std::filesystem::path& file : files) keyed_files.emplace_back(make_natural_sort_key(file), file);
  std::ranges::sort(keyed_files);
  std::ranges::transform(keyed_files, files.begin(), [](auto& entry) { return std::move(entry.second); });
}

}  // namespace driftd
