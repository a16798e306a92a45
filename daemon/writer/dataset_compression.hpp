#pragma once

#include "daemon/hdf5/layout_builder.hpp"

namespace driftd {

// Adds a compressed dataset with one chunk per row to `layout`, and writes the chunks to `file`. Rows are compressed in
// parallel, so `read_row` must be thread-safe.
void write_compressed_dataset(Hdf5LayoutBuilder& layout, const File& file, const DatasetSpec& spec,
                              std::uint64_t row_count, ChunkCompression compression,
                              const std::function<void(std::uint64_t, std::span<std::byte>)>& read_row);

}  // namespace driftd
