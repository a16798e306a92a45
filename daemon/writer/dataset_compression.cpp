#include "daemon/writer/dataset_compression.hpp"

#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {

void write_compressed_dataset(Hdf5LayoutBuilder& layout, const File& file, const DatasetSpec& spec,
                              std::uint64_t row_count, ChunkCompression compression,
                              const std::function<void(std::uint64_t, std::span<std::byte>)>& read_row) {
  const auto reserve_chunk = layout.add_compressed_dataset(spec, row_count, compression);
  parallel_for(row_count, [&](std::size_t row) {
    thread_local std::vector<std::byte> uncompressed;
    uncompressed.resize(spec.get_row_bytes());
    read_row(row, uncompressed);
    const std::vector<std::byte> chunk = compress_chunk(compression, uncompressed, get_element_bytes(spec.type));
    file.write(reserve_chunk(row, chunk.size()), chunk);
  });
}

}  // namespace driftd
