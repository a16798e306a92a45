#include "daemon/writer/part_index.hpp"

#include <algorithm>

namespace driftd {

void PartIndex::extend(const std::shared_ptr<PartFile>& part, std::uint64_t end_row) {
  const auto existing = std::find_if(segments_.rbegin(), segments_.rend(),
                                     [&](const Segment& candidate) { return candidate.part == part; });
  (existing == segments_.rend() ? segments_.emplace_back(Segment{part}) : *existing).end_row = end_row;
  row_count_ = std::max(row_count_, end_row);
}

std::vector<VirtualMapping> PartIndex::get_mappings(std::size_t dataset_index) const {
  std::vector<VirtualMapping> mappings;
  for (const auto& [part, end_row] : segments_) {
    if (dataset_index < part->get_spec().datasets.size()) mappings.push_back(part->get_mapping(dataset_index, end_row));
  }
  return mappings;
}

void PartIndex::copy_rows(std::size_t dataset_index, const DatasetSpec& output_spec, const File& file,
                          std::uint64_t offset) const {
  constexpr std::size_t batch_bytes = 1 << 20;
  const std::size_t width = output_spec.get_row_bytes();
  std::vector<std::byte> buffer;
  for (const auto& [part, end_row] : segments_) {
    const PartSpec& part_spec = part->get_spec();
    const std::uint64_t batch_row_count = part_spec.row_stride == 1 ? std::max<std::size_t>(batch_bytes / width, 1) : 1;
    for (std::uint64_t row = part_spec.first_row; row < end_row; row += batch_row_count * part_spec.row_stride) {
      const std::uint64_t row_count = std::min(batch_row_count, end_row - row);
      if (dataset_index < part_spec.datasets.size()) {
        const std::size_t stored_width = part_spec.datasets[dataset_index].get_row_bytes();
        buffer.resize(row_count * stored_width);
        part->read(dataset_index, row, buffer);
        if (stored_width < width) buffer = widen_rows(buffer, stored_width, width);
      } else {
        buffer = make_fill_rows(output_spec, row_count);
      }
      file.write(offset + row * width, buffer);
    }
  }
}

void PartIndex::read_row(std::uint64_t row, std::span<std::byte> bytes) const {
  for (const auto& [part, end_row] : segments_) {
    const PartSpec& part_spec = part->get_spec();
    if (row >= part_spec.first_row && row < end_row && (row - part_spec.first_row) % part_spec.row_stride == 0)
      part->read(0, row, bytes);
  }
}

std::vector<std::function<void()>> PartIndex::take_compression_tasks(ChunkCompression compression) {
  std::vector<std::function<void()>> tasks;
  for (; scheduled_segment_count_ < segments_.size(); ++scheduled_segment_count_) {
    const Segment& segment = segments_[scheduled_segment_count_];
    const PartSpec& part_spec = segment.part->get_spec();
    if (segment.end_row <= part_spec.first_row + (part_spec.capacity - 1) * part_spec.row_stride) break;
    tasks.emplace_back([segment, compression] { segment.part->compress(segment.end_row, compression); });
  }
  return tasks;
}

void PartIndex::compress_parts(ChunkCompression compression) const {
  for (const auto& [part, end_row] : segments_) part->compress(end_row, compression);
}

void PartIndex::truncate_parts() const {
  for (const auto& [part, end_row] : segments_) part->truncate(end_row);
}

void PartIndex::redirect_parts_to_master(const std::string& target) const {
  for (const auto& [part, end_row] : segments_) part->redirect_to_master(end_row, target);
}

void PartIndex::recreate_deleted_parts() const {
  for (const Segment& segment : segments_) segment.part->recreate_if_deleted();
}

}  // namespace driftd
