// Bitshuffle: plane k holds bit k of every element, eight elements per byte.
#pragma once

#include <cstddef>
#include <span>

namespace driftd {

// Both spans must have the same size, a multiple of eight elements. `element_bytes` is 1, 2, 4 or 8.
void to_bit_planes(std::span<const std::byte> elements, std::size_t element_bytes, std::span<std::byte> planes);
void from_bit_planes(std::span<const std::byte> planes, std::size_t element_bytes, std::span<std::byte> elements);

}  // namespace driftd
