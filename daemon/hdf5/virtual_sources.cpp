#include "daemon/hdf5/virtual_sources.hpp"

#include <array>
#include <format>
#include <set>
#include <stdexcept>

namespace driftd {
namespace {

constexpr int max_source_depth = 8;

using VirtualSourceName = std::pair<std::string, std::string>;  // file and dataset

// Omits names with a %b pattern: HDF5 expands them to the sources that exist.
std::set<VirtualSourceName> list_virtual_sources(const Hdf5Id& dataset) {
  const Hdf5Id creation_properties(H5Dget_create_plist(*dataset), "read a layout");
  std::size_t source_count = 0;
  if (H5Pget_layout(*creation_properties) == H5D_VIRTUAL)
    check_hdf5_result(H5Pget_virtual_count(*creation_properties, &source_count), "count the virtual sources");
  std::set<VirtualSourceName> names;
  for (std::size_t index = 0; index < source_count; ++index) {
    bool is_pattern = false;
    const auto read_name = [&](auto getter) {
      std::array<char, 4096> text{};
      check_hdf5_result(getter(*creation_properties, index, text.data(), text.size()),
                        "read the name of a virtual source");
      std::string unescaped;
      for (std::string_view remaining = text.data(); !remaining.empty();
           remaining.remove_prefix(remaining.starts_with("%%") ? 2 : 1)) {
        is_pattern |= remaining.starts_with("%b");
        unescaped += remaining.front();
      }
      return unescaped;
    };
    VirtualSourceName source(read_name(H5Pget_virtual_filename), read_name(H5Pget_virtual_dsetname));
    if (!is_pattern) names.insert(std::move(source));
  }
  return names;
}

// Follows the search order of the HDF5 library.
std::filesystem::path resolve_source_file(const std::filesystem::path& virtual_file,
                                          const std::filesystem::path& name) {
  if (name == ".") return virtual_file;
  if (name.is_absolute() && exists(name)) return name;
  const std::filesystem::path relative_name = name.is_absolute() ? name.filename() : name;
  for (const auto& file : {virtual_file.parent_path() / relative_name, relative_name,
                           canonical(virtual_file).parent_path() / relative_name}) {
    if (exists(file)) return file;
  }
  throw std::runtime_error(std::format("{}, which is missing", name.string()));
}

void require_sources_recursively(const Hdf5Id& dataset, int depth) {
  if (depth > max_source_depth) {
    throw std::runtime_error(std::format("virtual datasets that are nested too deep (limit {})", max_source_depth));
  }
  for (const auto& [name, path] : list_virtual_sources(dataset)) {
    const std::filesystem::path file = resolve_source_file(get_hdf5_file_path(dataset), name);
    Hdf5Id source;
    try {
      source = {H5Dopen2(*open_hdf5_read_only(file), path.c_str(), H5P_DEFAULT), "open the dataset"};
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::format("{}::{}, which is missing or corrupt ({})", name, path, error.what()));
    }
    require_sources_recursively(source, depth + 1);
  }
}

}  // namespace

Hdf5Id open_hdf5_read_only(const std::filesystem::path& path) {
  const Hdf5Id access_properties = make_hdf5_properties(H5P_FILE_ACCESS);
  // A file lock would block the file's writer, and some network file systems do not support locks.
  check_hdf5_result(H5Pset_file_locking(*access_properties, false, true), "disable file locking");
  hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, *access_properties);
  // A file that an SWMR writer has open, or did not close, opens only with H5F_ACC_SWMR_READ.
  if (file < 0) file = H5Fopen(path.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, *access_properties);
  return {file, "open the file"};
}

void require_virtual_sources(const Hdf5Id& dataset, const std::string& path) {
  try {
    require_sources_recursively(dataset, 0);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::format("{} takes its values from {}", path, error.what()));
  }
}

}  // namespace driftd
