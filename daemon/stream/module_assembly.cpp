#include "daemon/stream/module_assembly.hpp"

#include <array>
#include <cstring>
#include <limits>
#include <vector>

namespace driftd {
namespace {

template <class Pixel>
void copy_module(const RawFrame& source, const ModulePlacement& placement, std::ptrdiff_t pitch, Pixel* output) {
  // In output pixels: the offset of the source's first pixel, and the strides of its rows and columns.
  struct Traversal {
    std::ptrdiff_t offset, row_stride, column_stride;
  };
  const int last_row = source.shape.row_count - 1;
  const int last_column = source.shape.column_count - 1;
  const std::array<Traversal, 4> traversals{{{0, pitch, 1},
                                             {last_row, -1, pitch},
                                             {last_row * pitch + last_column, -pitch, -1},
                                             {last_column * pitch, 1, -pitch}}};
  const auto [offset, row_stride, column_stride] = traversals.at(placement.quarter_turn_count);
  output += placement.row * pitch + placement.column + offset;
  const std::byte* input = source.bytes.data();
  for (int row = 0; row <= last_row; ++row) {
    for (int column = 0; column <= last_column; ++column, input += sizeof(Pixel))
      std::memcpy(&output[row * row_stride + column * column_stride], input, sizeof(Pixel));
  }
}

}  // namespace

RawFrame assemble_modules(std::span<const RawFrame> modules, std::span<const ModulePlacement> placements, Shape shape) {
  const PixelType type = modules.front().type;
  return visit_pixel_type(type, [&]<class Pixel>(Pixel /*zero*/) {
    using Limits = std::numeric_limits<Pixel>;
    std::vector<Pixel> pixels(shape.get_pixel_count(), Limits::is_integer ? Limits::max() : Limits::quiet_NaN());
    for (std::size_t index = 0; index < modules.size(); ++index)
      copy_module(modules[index], placements[index], shape.column_count, pixels.data());
    RawFrame frame = make_raw_frame(type, shape, std::move(pixels));
    frame.maximum_is_invalid = Limits::is_integer;
    return frame;
  });
}

}  // namespace driftd
