// LZ4 in the framings that detectors and HDF5 filters use. A chunk has the total size, the block size, and then
// length-prefixed blocks. Every decompress function fills `output` exactly, or throws std::runtime_error.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace driftd {

// LZ4's maximum compression ratio. A larger declared size can be rejected before allocating memory.
inline constexpr std::size_t max_lz4_ratio = 255;

// A chunk of HDF5 filter 32008. Elements have 1, 2, 4 or 8 bytes.
std::vector<std::byte> compress_bitshuffle_lz4(std::span<const std::byte> elements, std::size_t element_bytes);
void decompress_bitshuffle_lz4(std::span<const std::byte> chunk, std::size_t element_bytes,
                               std::span<std::byte> output);

// A chunk of HDF5 filter 32004.
std::vector<std::byte> compress_lz4(std::span<const std::byte> bytes);
void decompress_lz4(std::span<const std::byte> chunk, std::span<std::byte> output);

// Whether `data` starts with a chunk header that declares `uncompressed_bytes`.
bool has_chunk_header(std::span<const std::byte> data, std::size_t uncompressed_bytes);

// For data with no chunk header. areaDetector pads them to `output.size()`, so input of that size may have trailing
// bytes.
void decompress_headerless_bitshuffle_lz4(std::span<const std::byte> blocks, std::size_t element_bytes,
                                          std::span<std::byte> output);
void decompress_headerless_lz4(std::span<const std::byte> block, std::span<std::byte> output);

}  // namespace driftd
