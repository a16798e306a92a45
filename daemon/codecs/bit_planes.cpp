#include "daemon/codecs/bit_planes.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace driftd {
namespace {

// GCC vector types compile to SSE2 or NEON. A tile has one vector per bit plane, and so covers 128 elements.
constexpr std::size_t tile_width = 16;
using TileRow = std::uint8_t __attribute__((vector_size(tile_width)));
using TileWords = std::uint64_t __attribute__((vector_size(tile_width)));
template <std::size_t PlaneCount>
using BitTile = std::array<TileRow, PlaneCount>;

// 8 x 8 bit transpose per byte: bit j of row `first + i * stride` becomes bit i of row `first + j * stride`.
template <std::size_t PlaneCount>
[[gnu::always_inline]] inline void transpose_bits(BitTile<PlaneCount>& tile, std::size_t first, std::size_t stride) {
  constexpr std::array<std::uint64_t, 3> masks{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
#pragma GCC unroll 3
  for (unsigned stage = 0; stage < 3; ++stage) {
    const unsigned step = 1U << stage;
#pragma GCC unroll 8
    for (unsigned row = 0; row < 8; ++row) {
      if ((row & step) != 0) continue;
      TileRow& low = tile[first + row * stride];
      TileRow& high = tile[first + (row + step) * stride];
      const TileWords swapped = ((TileWords(low) >> step) ^ TileWords(high)) & masks[stage];
      high ^= TileRow(swapped);
      low ^= TileRow(swapped << step);
    }
  }
}

// Each round rotates the index of every byte in the tile left by one bit, so enough of them transpose it.
template <int RoundCount, std::size_t PlaneCount>
[[gnu::always_inline]] inline void perfect_shuffle(BitTile<PlaneCount>& tile) {
  const BitTile<PlaneCount> previous = tile;
#pragma GCC unroll 32
  for (std::size_t row = 0; row < PlaneCount / 2; ++row) {
    const TileRow a = previous[row];
    const TileRow b = previous[row + PlaneCount / 2];
    tile[2 * row] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    tile[2 * row + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
  if constexpr (RoundCount > 1) perfect_shuffle<RoundCount - 1>(tile);
}

// Converts `width` bytes of each plane. Consecutive planes are `pitch` bytes apart.
template <std::size_t ElementBytes, bool ToPlanes>
[[gnu::always_inline]] inline void shuffle_tile(const std::byte* source, std::byte* destination, std::size_t pitch,
                                                std::size_t width) {
  constexpr std::size_t planes = 8 * ElementBytes;
  const auto get_tile_row = [](std::size_t plane) { return plane % 8 * ElementBytes + plane / 8; };
  BitTile<planes> tile;
  if (width < tile_width) tile = {};
  if constexpr (ToPlanes) {
    std::memcpy(tile.data(), source, planes * width);
    perfect_shuffle<std::countr_zero(tile_width)>(tile);
  } else {
#pragma GCC unroll 64
    for (std::size_t plane = 0; plane < planes; ++plane)
      std::memcpy(&tile[get_tile_row(plane)], source + plane * pitch, width);
  }
#pragma GCC unroll 8
  for (std::size_t byte = 0; byte < ElementBytes; ++byte) transpose_bits(tile, byte, ElementBytes);
  if constexpr (ToPlanes) {
#pragma GCC unroll 64
    for (std::size_t plane = 0; plane < planes; ++plane)
      std::memcpy(destination + plane * pitch, &tile[get_tile_row(plane)], width);
  } else {
    perfect_shuffle<std::countr_zero(planes)>(tile);
    std::memcpy(destination, tile.data(), planes * width);
  }
}

template <std::size_t ElementBytes, bool ToPlanes>
void shuffle_tiles(std::span<const std::byte> source, std::span<std::byte> destination) {
  constexpr std::size_t source_stride = ToPlanes ? 8 * ElementBytes : 1;
  constexpr std::size_t destination_stride = ToPlanes ? 1 : 8 * ElementBytes;
  const std::size_t pitch = source.size() / (8 * ElementBytes);
  std::size_t offset = 0;
  for (; offset + tile_width <= pitch; offset += tile_width) {
    shuffle_tile<ElementBytes, ToPlanes>(&source[offset * source_stride], &destination[offset * destination_stride],
                                         pitch, tile_width);
  }
  if (offset < pitch) {
    shuffle_tile<ElementBytes, ToPlanes>(&source[offset * source_stride], &destination[offset * destination_stride],
                                         pitch, pitch % tile_width);
  }
}

template <bool ToPlanes>
void shuffle_bits(std::span<const std::byte> source, std::size_t element_bytes, std::span<std::byte> destination) {
  switch (element_bytes) {
    case 1:
      return shuffle_tiles<1, ToPlanes>(source, destination);
    case 2:
      return shuffle_tiles<2, ToPlanes>(source, destination);
    case 4:
      return shuffle_tiles<4, ToPlanes>(source, destination);
    case 8:
      return shuffle_tiles<8, ToPlanes>(source, destination);
    default:
      throw std::invalid_argument("bitshuffle element_bytes must be 1, 2, 4 or 8");
  }
}

}  // namespace

void to_bit_planes(std::span<const std::byte> elements, std::size_t element_bytes, std::span<std::byte> planes) {
  shuffle_bits<true>(elements, element_bytes, planes);
}

void from_bit_planes(std::span<const std::byte> planes, std::size_t element_bytes, std::span<std::byte> elements) {
  shuffle_bits<false>(planes, element_bytes, elements);
}

}  // namespace driftd
