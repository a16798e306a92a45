// Chunk codecs that are compatible with the HDF5 filters.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pipeline/core/enum_names.hpp"

namespace driftd {

enum class ChunkCompression { none, deflate, bitshuffle_lz4 };
constexpr auto get_enum_names(ChunkCompression /*unused*/) { return make_name_list("none", "deflate", "bslz4"); }

// Requires no Hdf5Lock. `deflate` is the shuffle filter followed by the deflate filter.
std::vector<std::byte> compress_chunk(ChunkCompression compression, std::span<const std::byte> elements,
                                      std::size_t element_bytes);

// The filter pipelines that can be decoded without the HDF5 library, and therefore in parallel.
enum class ChunkEncoding { deflate, shuffle_deflate, lz4, bitshuffle_lz4 };

// Fills `elements` exactly, or throws std::runtime_error.
void decompress_chunk(ChunkEncoding encoding, std::span<const std::byte> chunk, std::size_t element_bytes,
                      std::span<std::byte> elements);

}  // namespace driftd
