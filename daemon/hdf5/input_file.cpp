#include "daemon/hdf5/input_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <format>
#include <set>
#include <stdexcept>

#include "daemon/codecs/pixel_conversion.hpp"
#include "daemon/hdf5/filters.hpp"
#include "daemon/hdf5/image_dataset.hpp"
#include "daemon/hdf5/virtual_sources.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_listed_links = 50'000;
constexpr std::size_t max_listed_path_bytes = 1024;
constexpr hssize_t max_elements_read = 200'000'000;

std::optional<PixelType> get_numeric_type(const Hdf5Id& type) {
  const std::size_t bytes = std::min<std::size_t>(std::bit_ceil(H5Tget_size(*type)), 8);
  switch (H5Tget_class(*type)) {
    case H5T_FLOAT:
      return bytes <= sizeof(float) ? PixelType::float32 : PixelType::float64;
    case H5T_ENUM:  // h5py stores booleans as enums
    case H5T_INTEGER:
      return find_pixel_type(H5Tget_sign(*type) == H5T_SGN_2 ? 'i' : 'u', bytes);
    default:
      return std::nullopt;
  }
}

std::vector<std::string> list_link_names(hid_t file, const std::string& group) {
  std::vector<std::string> names;
  const auto append_name = [](hid_t, const char* name, const H5L_info_t*, void* user_data) -> herr_t {
    auto& collected_names = *static_cast<std::vector<std::string>*>(user_data);
    collected_names.emplace_back(name);
    return collected_names.size() < max_listed_links ? 0 : 1;
  };
  H5Literate_by_name(file, (group + "/").c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, append_name, &names,
                     H5P_DEFAULT);
  return names;
}

// Call directly after `path` failed to open. An object in a newer file format may be the scan's flats or image keys, so
// it is an error. Any other failure is returned as "PATH -> TARGET", or with its cause if `path` is a hard link.
std::string format_broken_link(hid_t file, const std::string& path) {
  const std::string cause = take_hdf5_error_description();
  if (cause.starts_with("bad version number")) {
    throw std::runtime_error(
        std::format("{} is in a newer file format than HDF5 {}.{} reads ({}). Convert the file with a newer HDF5's "
                    "`h5repack -f GZIP=1`, or build driftd with that HDF5",
                    path, H5_VERS_MAJOR, H5_VERS_MINOR, cause));
  }
  std::array<char, 4096> value{};
  H5L_info_t link{};
  H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT);
  if (link.type == H5L_TYPE_HARD) return std::format("{} ({})", path, cause);
  H5Lget_val(file, path.c_str(), value.data(), value.size() - 1, H5P_DEFAULT);
  // The value of an external link is one byte of flags followed by the file name.
  return std::format("{} -> {}", path, &value[link.type == H5L_TYPE_EXTERNAL ? 1 : 0]);
}

// HDF5 assigns a new file number at each open, so the file is identified by its path.
std::string get_object_identity(const Hdf5Id& object) {
  H5G_stat_t status{};
  check_hdf5_result(H5Gget_objinfo(*object, ".", true, &status), "identify an object");
  return std::format("{}:{}", get_hdf5_file_path(object).lexically_normal().string(), status.objno[0]);
}

DatasetInfo read_dataset_info(const Hdf5Id& dataset, const std::string& path) {
  const std::vector<hsize_t> dimensions = get_hdf5_dimensions({H5Dget_space(*dataset), "read a shape"});
  return {path,
          {dimensions.begin(), dimensions.end()},
          get_numeric_type({H5Dget_type(*dataset), "read a type"}),
          get_object_identity(dataset)};
}

template <class Number>
std::vector<Number> read_all_elements(hid_t file, const std::string& path) {
  const Hdf5Lock lock;
  const Hdf5Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT), "open " + path);
  require_virtual_sources(dataset, path);
  const hssize_t element_count = H5Sget_simple_extent_npoints(*Hdf5Id(H5Dget_space(*dataset), "read a shape"));
  if (element_count < 0 || element_count > max_elements_read) {
    throw std::runtime_error(
        std::format("{} has {} elements; the limit is {}", path, element_count, max_elements_read));
  }
  std::vector<Number> elements(element_count);
  if (elements.empty()) return elements;
  check_hdf5_result(
      H5Dread(*dataset, *make_hdf5_type(get_pixel_type<Number>()), H5S_ALL, H5S_ALL, H5P_DEFAULT, elements.data()),
      "read " + path);
  return elements;
}

}  // namespace

std::uint64_t DatasetInfo::get_image_count() const {
  std::uint64_t count = 1;
  for (std::size_t axis = 0; axis + 2 < dimensions.size(); ++axis) {
    if (__builtin_mul_overflow(count, dimensions[axis], &count)) return UINT64_MAX;
  }
  return count;
}

const DatasetInfo* DatasetListing::find(std::string_view path) const {
  const auto iterator = std::ranges::find(datasets, path, &DatasetInfo::path);
  return iterator == datasets.end() ? nullptr : &*iterator;
}

struct Hdf5InputFile::State {
  Hdf5Id file;
};

Hdf5InputFile::Hdf5InputFile(const std::filesystem::path& path) {
  const Hdf5Lock lock;
  register_detector_filters();
  if (H5Fis_hdf5(path.c_str()) == 0) throw std::runtime_error("the file is not an HDF5, TIFF, EDF or npy file");
  state_ = std::make_shared<const State>(State{open_hdf5_read_only(path)});
}

DatasetListing Hdf5InputFile::list_datasets() const {
  const Hdf5Lock lock;
  const hid_t file = *state_->file;
  DatasetListing listing;
  std::set<std::string> visited{get_object_identity({H5Oopen(file, "/", H5P_DEFAULT), "open the root"})};
  std::size_t link_count = 0;
  for (std::deque<std::string> groups{""}; !groups.empty(); groups.pop_front()) {
    for (const std::string& name : list_link_names(file, groups.front())) {
      const std::string path = groups.front() + "/" + name;
      if (++link_count > max_listed_links) return listing;
      const hid_t object_id = H5Oopen(file, path.c_str(), H5P_DEFAULT);
      if (object_id < 0) {
        listing.broken_links.push_back(format_broken_link(file, path));
        continue;
      }
      const Hdf5Id object(object_id, "open an object");
      if (H5Iget_type(object_id) == H5I_DATASET) listing.datasets.push_back(read_dataset_info(object, path));
      const bool is_group = H5Iget_type(object_id) == H5I_GROUP && path.size() < max_listed_path_bytes;
      if (is_group && visited.insert(get_object_identity(object)).second) groups.push_back(path);
    }
  }
  return listing;
}

std::optional<DatasetInfo> Hdf5InputFile::find_dataset(const std::string& path) const {
  const Hdf5Lock lock;
  const hid_t dataset = H5Dopen2(*state_->file, path.c_str(), H5P_DEFAULT);
  if (dataset < 0) return std::nullopt;
  return read_dataset_info({dataset, "open a dataset"}, path);
}

std::vector<double> Hdf5InputFile::read_doubles(const std::string& path) const {
  return read_all_elements<double>(*state_->file, path);
}

std::vector<std::int64_t> Hdf5InputFile::read_integers(const std::string& path) const {
  return read_all_elements<std::int64_t>(*state_->file, path);
}

std::string Hdf5InputFile::read_string_attribute(const std::string& path, const char* name) const {
  const Hdf5Lock lock;
  if (H5Aexists_by_name(*state_->file, path.c_str(), name, H5P_DEFAULT) <= 0) return {};
  const Hdf5Id attribute(H5Aopen_by_name(*state_->file, path.c_str(), name, H5P_DEFAULT, H5P_DEFAULT),
                         "open an attribute");
  const Hdf5Id type(H5Aget_type(*attribute), "read a type");
  const Hdf5Id space(H5Aget_space(*attribute), "read a shape");
  if (H5Tget_class(*type) != H5T_STRING || H5Sget_simple_extent_npoints(*space) != 1) return {};
  if (H5Tis_variable_str(*type) > 0) {
    char* text = nullptr;
    check_hdf5_result(H5Aread(*attribute, *type, static_cast<void*>(&text)), "read an attribute");
    const std::unique_ptr<char, decltype(&H5free_memory)> owner(text, H5free_memory);
    return text == nullptr ? "" : text;
  }
  std::string text(H5Tget_size(*type), '\0');
  check_hdf5_result(H5Aread(*attribute, *type, text.data()), "read an attribute");
  return text.substr(0, text.find('\0'));
}

std::function<void(std::size_t, std::span<std::byte>)> Hdf5InputFile::make_image_reader(
    const DatasetInfo& dataset) const {
  return
      [state = state_, images = std::make_shared<const ImageDataset>(state_->file, dataset.path, dataset.type.value())](
          std::size_t index, std::span<std::byte> pixels) { images->read(index, pixels); };
}

}  // namespace driftd
