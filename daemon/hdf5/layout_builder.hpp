// Builds the layout of an HDF5 file in memory. Bulk data is only allocated: the caller writes it at the returned
// offsets.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "daemon/codecs/chunk_codec.hpp"
#include "daemon/hdf5/dataset_spec.hpp"
#include "daemon/hdf5/file_image.hpp"

namespace driftd {

// Maps `row_count` rows of a virtual dataset, from `first_row` with `row_stride`, to rows of a source dataset.
struct VirtualMapping {
  std::string file;  // relative to the file being built; "." is that file itself
  std::string dataset;
  std::uint64_t first_row = 0;
  std::uint64_t row_count = 0;
  std::uint64_t row_stride = 1;
  std::uint64_t source_first_row = 0;
  std::uint64_t source_row_stride = 1;
};

// Intermediate groups are created as needed.
class Hdf5LayoutBuilder {
 public:
  // Dataset elements are allocated at or after the byte offset `raw_data_offset`.
  explicit Hdf5LayoutBuilder(std::uint64_t raw_data_offset = 0);
  ~Hdf5LayoutBuilder();
  Hdf5LayoutBuilder(const Hdf5LayoutBuilder&) = delete;
  Hdf5LayoutBuilder& operator=(const Hdf5LayoutBuilder&) = delete;

  // Call before adding the group's members. The `path` "/" sets the attributes of the root.
  void add_group(const std::string& path, const std::string& nexus_class, const Attributes& attributes = {});
  void add_value(const std::string& path, const Hdf5Value& hdf5_value, const Attributes& attributes = {});
  void add_dataset(const DatasetSpec& spec, std::span<const std::byte> bytes);
  // Unmapped rows read as the fill value (see make_fill_value).
  void add_virtual_dataset(const DatasetSpec& spec, std::uint64_t row_count,
                           const std::vector<VirtualMapping>& mappings);

  void add_soft_link(const std::string& path, const std::string& target);
  // `file` is relative to the file being built.
  void add_external_link(const std::string& path, const std::string& file, const std::string& target);

  // Allocates `row_count` consecutive rows and returns the file offset of the first. A nonzero `rows_per_chunk` selects
  // the chunked layout, which limits read-ahead to one chunk, so a reader never caches an unwritten row.
  std::uint64_t reserve_dataset(const DatasetSpec& spec, std::uint64_t row_count, std::uint64_t rows_per_chunk = 0);

  // Returns a function (row, chunk_bytes) that allocates the row's chunk and returns its file offset. Destroy it before
  // finish().
  std::function<std::uint64_t(std::uint64_t, std::size_t)> add_compressed_dataset(const DatasetSpec& spec,
                                                                                  std::uint64_t row_count,
                                                                                  ChunkCompression compression);

  FileImage finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace driftd
