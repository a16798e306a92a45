#pragma once

#include "daemon/writer/part_file.hpp"

namespace driftd {

// Maps the rows of a group of datasets to the part files that hold them. A part may lack the trailing datasets.
class PartIndex {
 public:
  struct Segment {
    std::shared_ptr<PartFile> part;
    std::uint64_t end_row = 0;
  };

  // Records that all rows before `end_row` are complete, and that the last of them is in `part`.
  void extend(const std::shared_ptr<PartFile>& part, std::uint64_t end_row);

  std::uint64_t get_row_count() const { return row_count_; }
  std::uint64_t get_byte_count() const { return row_count_ == 0 ? 0 : row_count_ * get_spec().get_row_bytes(); }
  const std::vector<Segment>& get_segments() const { return segments_; }
  std::vector<VirtualMapping> get_mappings(std::size_t dataset_index) const;

  // Copies the rows of a dataset to `offset` in `file`, widening or filling them to match `output_spec`.
  void copy_rows(std::size_t dataset_index, const DatasetSpec& output_spec, const File& file,
                 std::uint64_t offset) const;
  // get_spec() and read_row() require a non-empty index with a single dataset.
  const DatasetSpec& get_spec() const { return segments_.front().part->get_spec().datasets.front(); }
  void read_row(std::uint64_t row, std::span<std::byte> bytes) const;
  // Returns tasks that compress the parts that have become full since the last call.
  std::vector<std::function<void()>> take_compression_tasks(ChunkCompression compression);

  // Each calls the corresponding PartFile method on every part.
  void compress_parts(ChunkCompression compression) const;
  void truncate_parts() const;
  void redirect_parts_to_master(const std::string& target) const;
  void recreate_deleted_parts() const;

 private:
  std::vector<Segment> segments_;
  std::uint64_t row_count_ = 0;
  std::size_t scheduled_segment_count_ = 0;  // segments already returned as compression tasks
};

}  // namespace driftd
