// Reads frames of a given PixelLayout from files.
#pragma once

#include <functional>

#include "daemon/codecs/pixel_conversion.hpp"
#include "daemon/system/file.hpp"

namespace driftd {

// Throws if the shape is empty or exceeds the frame size limits.
Shape make_checked_shape(std::uint64_t row_count, std::uint64_t column_count);

// For error messages.
inline constexpr std::string_view supported_pixel_types = "integers of 8 to 64 bits, float32 or float64";

// `fill` receives an uninitialised buffer of `layout.get_byte_count()` bytes.
RawFrame make_frame(const PixelLayout& layout, const std::function<void(std::span<std::byte>)>& fill);
RawFrame read_frame(const File& file, std::uint64_t offset, const PixelLayout& layout);

// Throws if `frame_count` frames starting at `offset` extend past the end of `file`.
void validate_frames_in_file(const File& file, std::uint64_t offset, const PixelLayout& layout,
                             std::uint64_t frame_count);

}  // namespace driftd
