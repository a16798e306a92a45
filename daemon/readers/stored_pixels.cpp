#include "daemon/readers/stored_pixels.hpp"

#include <format>
#include <stdexcept>

namespace driftd {

Shape make_checked_shape(std::uint64_t row_count, std::uint64_t column_count) {
  if (is_valid_frame_shape(row_count, column_count))
    return {static_cast<int>(row_count), static_cast<int>(column_count)};
  throw std::runtime_error(
      std::format("frames of {} x {} pixels are unsupported; the limits are 1 to {} per side and {} in total",
                  row_count, column_count, max_frame_side, max_frame_pixels));
}

RawFrame make_frame(const PixelLayout& layout, const std::function<void(std::span<std::byte>)>& fill) {
  const auto owner = std::make_shared_for_overwrite<std::byte[]>(layout.get_byte_count());  // NOLINT(*-avoid-c-arrays)
  const std::span bytes(owner.get(), layout.get_byte_count());
  fill(bytes);
  return convert_to_raw_frame(layout, bytes, owner, bytes);
}

RawFrame read_frame(const File& file, std::uint64_t offset, const PixelLayout& layout) {
  return make_frame(layout, [&](std::span<std::byte> bytes) { file.read(offset, bytes); });
}

void validate_frames_in_file(const File& file, std::uint64_t offset, const PixelLayout& layout,
                             std::uint64_t frame_count) {
  const std::uint64_t file_size = file.size();
  if (offset <= file_size && frame_count <= (file_size - offset) / layout.get_byte_count()) return;
  throw std::runtime_error(
      std::format("the file is truncated: {} frames of {} bytes at offset {} exceed its size of {} bytes", frame_count,
                  layout.get_byte_count(), offset, file_size));
}

}  // namespace driftd
