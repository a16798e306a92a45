// Images in host memory: as the detector sent them, and as floats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pipeline/core/pixel_type.hpp"

namespace driftd {

// Larger frames are refused before anything is allocated for them.
inline constexpr int max_frame_side = 32768;
inline constexpr std::size_t max_frame_pixels = std::size_t{1} << 28;

// A negative count converts to a value above the limits.
constexpr bool is_valid_frame_shape(std::uint64_t row_count, std::uint64_t column_count) {
  return row_count >= 1 && row_count <= max_frame_side && column_count >= 1 && column_count <= max_frame_side &&
         row_count * column_count <= max_frame_pixels;
}

constexpr int divide_round_up(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

struct Shape {
  int row_count = 0;
  int column_count = 0;

  std::size_t get_pixel_count() const {
    return static_cast<std::size_t>(row_count) * static_cast<std::size_t>(column_count);
  }
  bool operator==(const Shape&) const = default;
};

// "ROWS x COLUMNS"
std::string to_string(Shape shape);

struct Region {
  int row = 0;
  int column = 0;
  Shape shape;

  bool operator==(const Region&) const = default;
};

// What all frames of a series have in common.
struct FrameFormat {
  Shape shape;
  PixelType type = PixelType::uint16;

  bool operator==(const FrameFormat&) const = default;
};

// Row-major pixels in the host's byte order, at any alignment. Copies share the pixels.
struct RawFrame {
  PixelType type = PixelType::uint16;
  Shape shape;
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;  // keeps `bytes` alive
  bool maximum_is_invalid = false;    // the maximum of an integer type marks an invalid pixel
  bool is_pinned = false;             // from Pipeline::pin_frame, so the device reads it without a staging copy

  FrameFormat get_format() const { return {shape, type}; }
};

// Row-major; NaN marks an invalid pixel.
struct Image {
  Shape shape;
  std::vector<float> pixels;

  float& at(int row, int column) { return pixels[static_cast<std::size_t>(row) * shape.column_count + column]; }
  float at(int row, int column) const { return pixels[static_cast<std::size_t>(row) * shape.column_count + column]; }
};
using SharedImage = std::shared_ptr<const Image>;

Image make_filled_image(Shape shape, float value);
Image to_image(const RawFrame& frame);

// The frame owns `pixels`.
template <class Pixel>
RawFrame make_raw_frame(PixelType type, Shape shape, std::vector<Pixel> pixels) {
  auto owner = std::make_shared<const std::vector<Pixel>>(std::move(pixels));
  return {.type = type, .shape = shape, .bytes = std::as_bytes(std::span(*owner)), .owner = owner};
}

}  // namespace driftd
