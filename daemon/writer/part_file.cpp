#include "daemon/writer/part_file.hpp"

#include <array>
#include <format>

#include "daemon/writer/dataset_compression.hpp"

namespace driftd {
namespace {

// A part file consists of space reserved for the final header, the initial header, and the rows. HDF5 searches for the
// superblock at offset 0 and then at powers of two, so the final header takes precedence once written.
constexpr std::uint64_t part_header_bytes = 4096;
constexpr std::string_view hdf5_signature = "\x89HDF\r\n\x1a\n";
using PartHeader = std::array<std::byte, part_header_bytes>;

DatasetSpec strip_attributes(const DatasetSpec& dataset) { return {dataset.path, dataset.type, dataset.row_shape}; }

}  // namespace

PartFile::PartFile(std::shared_ptr<SeriesDirectory> directory, PartSpec part_spec)
    : directory_(std::move(directory)), spec_(std::move(part_spec)), name_(directory_->get_part_path(spec_.name)) {
  Hdf5LayoutBuilder layout(part_header_bytes);
  for (const DatasetSpec& dataset : spec_.datasets) {
    offsets_.push_back(part_header_bytes +
                       layout.reserve_dataset(strip_attributes(dataset), spec_.capacity, spec_.rows_per_chunk));
  }
  const FileImage image = layout.finish();
  directory_->recreate_if_deleted();
  directory_->replace_file_unsynced(name_, [&](const File& file) {
    file.write(0, PartHeader{});  // preallocated, so that truncate() works on a full disk
    image.save(file, part_header_bytes);
  });
  file_ = std::make_shared<const File>(directory_->open_file(name_));
}

PartFile::PartFile(std::shared_ptr<SeriesDirectory> directory, PartSpec part_spec, std::vector<std::uint64_t> offsets)
    : directory_(std::move(directory)),
      spec_(std::move(part_spec)),
      name_(directory_->get_part_path(spec_.name)),
      offsets_(std::move(offsets)) {
  if (spec_.name.contains('/') || spec_.row_stride == 0 || spec_.datasets.empty() ||
      offsets_.size() != spec_.datasets.size()) {
    throw std::runtime_error(std::format("the description of the part {} is invalid", name_));
  }
  file_ = std::make_shared<const File>(directory_->open_file(name_));
  // Only compression removes the initial header.
  is_compressed_ = file_->read_text(part_header_bytes, hdf5_signature.size()) != hdf5_signature;
}

std::uint64_t PartFile::count_rows_before(std::uint64_t end_row) const {
  return (end_row - spec_.first_row - 1) / spec_.row_stride + 1;
}

std::uint64_t PartFile::get_row_offset(std::size_t dataset_index, std::uint64_t row) const {
  return offsets_.at(dataset_index) +
         (row - spec_.first_row) / spec_.row_stride * spec_.datasets[dataset_index].get_row_bytes();
}

std::shared_ptr<const File> PartFile::get_file() const {
  const std::lock_guard lock(mutex_);
  return file_;
}

void PartFile::write(std::size_t dataset_index, std::uint64_t row, std::span<const std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  file_->write(get_row_offset(dataset_index, row), bytes);
}

void PartFile::read(std::size_t dataset_index, std::uint64_t row, std::span<std::byte> bytes) const {
  get_file()->read(get_row_offset(dataset_index, row), bytes);
}

VirtualMapping PartFile::get_mapping(std::size_t dataset_index, std::uint64_t end_row) const {
  return {spec_.name, spec_.datasets.at(dataset_index).path, spec_.first_row, count_rows_before(end_row),
          spec_.row_stride};
}

void PartFile::sync() const { get_file()->sync(); }

void PartFile::recreate_if_deleted() {
  const auto is_present = [&] { return directory_->contains(name_) && !get_file()->is_unlinked(); };
  if (is_present()) return;
  const std::lock_guard rebuild_lock(rebuild_mutex_);
  if (is_present()) return;  // compress() was replacing it
  const std::lock_guard lock(mutex_);
  directory_->replace_file(name_, [&](const File& file) { file.copy_from(*file_); });
  file_ = std::make_shared<const File>(directory_->open_file(name_));
}

// Truncates in place, because a copy could take minutes and exceed the free space. The final header declares the
// shorter dataset; its first byte is written last, so it becomes valid atomically. No byte that a reader may have used
// changes. A reader gets the file size before it searches for the superblock, so one that finds the initial header also
// has the original size. The final header declares a contiguous layout, which is many times faster to read than chunks.
void PartFile::truncate(std::uint64_t end_row) {
  const std::lock_guard rebuild_lock(rebuild_mutex_);
  if (is_compressed_) return;
  Hdf5LayoutBuilder layout(offsets_.front());
  layout.reserve_dataset(strip_attributes(spec_.datasets.front()), count_rows_before(end_row));
  const FileImage image = layout.finish();
  PartHeader header{};
  image.read(0, header);
  const std::lock_guard lock(mutex_);
  file_->write(1, std::span(header).subspan(1));
  file_->write(0, std::span(header).first(1));
  file_->sync();
  file_->resize(image.size());
}

void PartFile::compress(std::uint64_t end_row, ChunkCompression compression) {
  const std::lock_guard rebuild_lock(rebuild_mutex_);
  if (is_compressed_) return;
  directory_->replace_file(name_, [&](const File& compressed_file) {
    Hdf5LayoutBuilder layout;
    write_compressed_dataset(layout, compressed_file, spec_.datasets.front(), count_rows_before(end_row), compression,
                             [&](std::uint64_t index, std::span<std::byte> row) {
                               read(0, spec_.first_row + index * spec_.row_stride, row);
                             });
    layout.finish().save(compressed_file);
  });
  auto compressed_file = std::make_shared<const File>(directory_->open_file(name_));
  is_compressed_ = true;
  const std::lock_guard lock(mutex_);
  file_ = std::move(compressed_file);
}

void PartFile::redirect_to_master(std::uint64_t end_row, const std::string& target) {
  const std::uint64_t row_count = count_rows_before(end_row);
  Hdf5LayoutBuilder layout;
  layout.add_virtual_dataset(
      strip_attributes(spec_.datasets.front()), row_count,
      {{"../" + directory_->get_master_name(), target, 0, row_count, 1, spec_.first_row, spec_.row_stride}});
  const FileImage image = layout.finish();
  directory_->replace_file_unsynced(name_, [&](const File& file) { image.save(file); });
}

}  // namespace driftd
