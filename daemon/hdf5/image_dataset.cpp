#include "daemon/hdf5/image_dataset.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <stdexcept>

#include "daemon/hdf5/virtual_sources.hpp"

namespace driftd {
namespace {

// Sizes the chunk cache to hold every chunk that one image intersects, so that no chunk is decompressed twice.
Hdf5Id make_chunk_cache_properties(const std::vector<hsize_t>& dimensions, const std::vector<hsize_t>& chunk_dimensions,
                                   std::size_t element_bytes) {
  constexpr double max_cache_bytes = 1 << 30;
  auto required_bytes = static_cast<double>(element_bytes);
  bool spans_images = false;
  for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
    const bool is_stack_axis = axis + 2 < dimensions.size();
    spans_images |= is_stack_axis && chunk_dimensions[axis] > 1;
    required_bytes *= static_cast<double>(chunk_dimensions[axis] + (is_stack_axis ? 0 : dimensions[axis]));
  }
  Hdf5Id access_properties = make_hdf5_properties(H5P_DATASET_ACCESS);
  constexpr std::size_t hash_slot_count = 65'521;
  const auto cache_bytes = static_cast<std::size_t>(spans_images ? std::min(required_bytes, max_cache_bytes) : 0);
  check_hdf5_result(H5Pset_chunk_cache(*access_properties, hash_slot_count, cache_bytes, 1), "size the chunk cache");
  return access_properties;
}

}  // namespace

ImageDataset::ImageDataset(const Hdf5Id& file, std::string path, PixelType type)
    : path_(std::move(path)), element_bytes_(get_element_bytes(type)) {
  const Hdf5Lock lock;
  type_ = make_hdf5_type(type);
  dataset_ = {H5Dopen2(*file, path_.c_str(), H5P_DEFAULT), "open " + path_};
  dimensions_ = image_dimensions_ = get_hdf5_dimensions({H5Dget_space(*dataset_), "read a shape"});
  std::fill(image_dimensions_.begin(), image_dimensions_.end() - 2, 1);
  const Hdf5Id creation_properties(H5Dget_create_plist(*dataset_), "read the layout of " + path_);
  require_virtual_sources(dataset_, path_);
  if (H5Pget_layout(*creation_properties) != H5D_CHUNKED) return;
  require_filters(creation_properties);
  std::vector<hsize_t> chunk_dimensions(dimensions_.size());
  check_hdf5_result(
      H5Pget_chunk(*creation_properties, static_cast<int>(chunk_dimensions.size()), chunk_dimensions.data()),
      "read the chunk dimensions");
  const Hdf5Id stored_type(H5Dget_type(*dataset_), "read a type");
  if (chunk_dimensions == image_dimensions_ && H5Tequal(*stored_type, *type_) > 0)
    encoding_ = get_chunk_encoding(creation_properties);
  const Hdf5Id access_properties =
      make_chunk_cache_properties(dimensions_, chunk_dimensions, H5Tget_size(*stored_type));
  dataset_.close();
  dataset_ = {H5Dopen2(*file, path_.c_str(), *access_properties), "open " + path_};
}

void ImageDataset::require_filters(const Hdf5Id& creation_properties) const {
  for (int index = 0; index < H5Pget_nfilters(*creation_properties); ++index) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(*creation_properties, index, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw std::runtime_error(std::format(
        "{} needs the HDF5 filter {} '{}', which is not installed; set HDF5_PLUGIN_PATH to the directory of its plugin",
        path_, filter, name.data()));
  }
}

std::vector<std::byte> ImageDataset::read_raw_chunk(const std::vector<hsize_t>& coordinates,
                                                    std::size_t image_bytes) const {
  const Hdf5Lock lock;
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(*dataset_, coordinates.data(), &size) < 0 || size == 0 || size > 2 * image_bytes)
    return {};
  std::vector<std::byte> chunk(size);
  std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t buffer_bytes = chunk.size();
  const herr_t result =
      H5Dread_chunk2(*dataset_, H5P_DEFAULT, coordinates.data(), &skipped_filters, chunk.data(), &buffer_bytes);
#else
  const herr_t result = H5Dread_chunk(*dataset_, H5P_DEFAULT, coordinates.data(), &skipped_filters, chunk.data());
#endif
  check_hdf5_result(result, "read " + path_);
  if (skipped_filters != 0) chunk.clear();
  return chunk;
}

void ImageDataset::read(std::size_t index, std::span<std::byte> pixels) const {
  std::vector<hsize_t> coordinates(dimensions_.size(), 0);
  for (std::size_t axis = dimensions_.size() - 2; axis-- > 0; index /= dimensions_[axis])
    coordinates[axis] = index % dimensions_[axis];
  if (encoding_) {
    if (const std::vector<std::byte> chunk = read_raw_chunk(coordinates, pixels.size()); !chunk.empty()) {
      decompress_chunk(*encoding_, chunk, element_bytes_, pixels);
      return;
    }
  }
  const Hdf5Lock lock;
  const Hdf5Id space = make_hdf5_dataspace(dimensions_);
  check_hdf5_result(
      H5Sselect_hyperslab(*space, H5S_SELECT_SET, coordinates.data(), nullptr, image_dimensions_.data(), nullptr),
      "select an image");
  // With the same rank on both sides, the library copies whole rows instead of mapping each pixel.
  check_hdf5_result(
      H5Dread(*dataset_, *type_, *make_hdf5_dataspace(image_dimensions_), *space, H5P_DEFAULT, pixels.data()),
      "read " + path_);
}

}  // namespace driftd
