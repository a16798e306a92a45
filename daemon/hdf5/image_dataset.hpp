#pragma once

#include <span>
#include <string>

#include "daemon/hdf5/filters.hpp"

namespace driftd {

// Reads a dataset one image at a time. Its last two axes are rows and columns.
class ImageDataset {
 public:
  // Throws if a filter or a virtual source is missing, which HDF5 would report obscurely or not at all.
  ImageDataset(const Hdf5Id& file, std::string path, PixelType type);

  void read(std::size_t index, std::span<std::byte> pixels) const;

 private:
  // Returns an empty vector unless the chunk is allocated and has all filters applied.
  std::vector<std::byte> read_raw_chunk(const std::vector<hsize_t>& coordinates, std::size_t image_bytes) const;
  void require_filters(const Hdf5Id& creation_properties) const;

  std::string path_;
  Hdf5Id type_;
  Hdf5Id dataset_;
  std::size_t element_bytes_;
  std::vector<hsize_t> dimensions_;
  std::vector<hsize_t> image_dimensions_;  // 1, ..., 1, rows, columns
  std::optional<ChunkEncoding> encoding_;  // set if each chunk is one image and needs no type conversion
};

}  // namespace driftd
