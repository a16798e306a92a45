#pragma once

#include <optional>

#include "daemon/codecs/chunk_codec.hpp"
#include "daemon/hdf5/library.hpp"

namespace driftd {

// Registers decoders for the bitshuffle and LZ4 filters, so detector files need no plugin. Requires an Hdf5Lock.
void register_detector_filters();

// Declares the filter pipeline that matches the output of compress_chunk().
void declare_filters(const Hdf5Id& creation_properties, ChunkCompression compression, std::size_t element_bytes);

// Returns nullopt unless decompress_chunk() supports the dataset's filter pipeline.
std::optional<ChunkEncoding> get_chunk_encoding(const Hdf5Id& creation_properties);

}  // namespace driftd
