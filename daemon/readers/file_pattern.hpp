#pragma once

#include <filesystem>
#include <vector>

namespace driftd {

// `pattern` is a file, a directory of images, or a glob with *, ? or [...]. Returns the files in natural order
// (9 before 10). Throws if a directory or glob yields no file.
std::vector<std::filesystem::path> find_matching_files(const std::filesystem::path& pattern);

// True if the paths differ only in their digits.
bool is_numbered_sequence(const std::vector<std::filesystem::path>& files);
void sort_in_natural_order(std::vector<std::filesystem::path>& files);

}  // namespace driftd
