// Reads HDF5 files written by other programs.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "daemon/hdf5/dataset_spec.hpp"

namespace driftd {

struct DatasetInfo {
  std::string path;
  std::vector<std::uint64_t> dimensions;
  std::optional<PixelType> type;  // in-memory type; nullopt unless the dataset is numeric
  std::string identity;           // equal for all links to one dataset

  std::string_view get_name() const { return std::string_view(path).substr(path.rfind('/') + 1); }
  std::string_view get_group_path() const { return std::string_view(path).substr(0, path.rfind('/')); }
  bool has_images() const { return type && dimensions.size() >= 2; }
  // The product of all dimensions but the last two; saturates on overflow.
  std::uint64_t get_image_count() const;
};

struct DatasetListing {
  std::vector<DatasetInfo> datasets;      // in breadth-first order
  std::vector<std::string> broken_links;  // formatted as "PATH -> TARGET"

  const DatasetInfo* find(std::string_view path) const;
};

// Copies share the open file. Failures throw std::runtime_error.
class Hdf5InputFile {
 public:
  explicit Hdf5InputFile(const std::filesystem::path& path);

  // Lists every dataset that is reachable through links, up to limits on path length and link count.
  DatasetListing list_datasets() const;
  // Returns nullopt unless `path` is a dataset.
  std::optional<DatasetInfo> find_dataset(const std::string& path) const;
  std::vector<double> read_doubles(const std::string& path) const;
  std::vector<std::int64_t> read_integers(const std::string& path) const;
  // Returns an empty string unless the attribute exists and is a single string.
  std::string read_string_attribute(const std::string& path, const char* name) const;

  // Returns a function (index, pixels) that reads one image. Throws immediately if a filter or a virtual source is
  // missing.
  std::function<void(std::size_t, std::span<std::byte>)> make_image_reader(const DatasetInfo& dataset) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace driftd
