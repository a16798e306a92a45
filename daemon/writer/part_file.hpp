// An HDF5 file with preallocated rows. HDF5 builds the layout once, and the rows are then written with pwrite.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "daemon/hdf5/layout_builder.hpp"
#include "daemon/writer/series_directory.hpp"

namespace driftd {

struct PartSpec {
  std::string name;
  std::vector<DatasetSpec> datasets;
  // The part holds up to `capacity` rows of the series, from `first_row` with `row_stride`.
  std::uint64_t first_row = 0;
  std::uint64_t row_stride = 1;
  std::uint64_t capacity = 1;
  std::uint64_t rows_per_chunk = 1;
};

// Row indices are those of the series. `end_row` is one past the part's last complete row. Thread-safe.
class PartFile {
 public:
  PartFile(std::shared_ptr<SeriesDirectory> directory, PartSpec part_spec);
  // Opens an existing part.
  PartFile(std::shared_ptr<SeriesDirectory> directory, PartSpec part_spec, std::vector<std::uint64_t> offsets);

  const PartSpec& get_spec() const { return spec_; }
  // The file offset of the first row of each dataset.
  const std::vector<std::uint64_t>& get_offsets() const { return offsets_; }

  // Writes consecutive rows of this part, starting at `row`; the size of `bytes` determines how many.
  void write(std::size_t dataset_index, std::uint64_t row, std::span<const std::byte> bytes);
  void read(std::size_t dataset_index, std::uint64_t row, std::span<std::byte> bytes) const;
  // The file name is relative to the parts directory.
  VirtualMapping get_mapping(std::size_t dataset_index, std::uint64_t end_row) const;
  void sync() const;

  // If the file has been deleted or replaced, recreates it from the open descriptor.
  void recreate_if_deleted();
  // Frees the space after `end_row`. Requires a part with one dataset, to which no more rows will be written.
  void truncate(std::uint64_t end_row);
  // Replaces the file with a compressed copy. Same preconditions as truncate(); read() is invalid afterwards.
  void compress(std::uint64_t end_row, ChunkCompression compression);
  bool is_compressed() const { return is_compressed_; }
  // Call after consolidation. Replaces the file with a virtual dataset that maps `target` in the master, for readers
  // that still have an older master open.
  void redirect_to_master(std::uint64_t end_row, const std::string& target);

 private:
  std::uint64_t count_rows_before(std::uint64_t end_row) const;
  std::uint64_t get_row_offset(std::size_t dataset_index, std::uint64_t row) const;
  std::shared_ptr<const File> get_file() const;

  const std::shared_ptr<SeriesDirectory> directory_;
  const PartSpec spec_;
  const std::string name_;
  std::vector<std::uint64_t> offsets_;
  mutable std::mutex mutex_;  // held while the file is written or replaced
  std::shared_ptr<const File> file_;
  std::mutex rebuild_mutex_;  // lock order: before `mutex_`
  std::atomic<bool> is_compressed_ = false;
};

}  // namespace driftd
