#include "daemon/hdf5/filters.hpp"

#include <array>
#include <bit>
#include <memory>

#include "daemon/codecs/big_endian.hpp"
#include "daemon/codecs/bitshuffle_lz4.hpp"

namespace driftd {
namespace {

constexpr H5Z_filter_t lz4_filter = 32004;
constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr unsigned bitshuffle_with_lz4 = 2;

// Replaces `*buffer` with the decompressed chunk. Returns its size, or 0, which signals failure to HDF5.
template <class Decompress>
std::size_t decompress_filter_buffer(unsigned flags, std::size_t size, std::size_t* capacity, void** buffer,
                                     Decompress decompress) try {
  const std::span chunk(static_cast<const std::byte*>(*buffer), size);
  if ((flags & H5Z_FLAG_REVERSE) == 0 || size < sizeof(std::uint64_t)) return 0;
  const auto decompressed_bytes = read_big_endian<std::uint64_t>(chunk);
  if (decompressed_bytes == 0 || decompressed_bytes / max_lz4_ratio > size) return 0;
  std::unique_ptr<void, decltype(&H5free_memory)> output_buffer(H5allocate_memory(decompressed_bytes, false),
                                                                H5free_memory);
  if (!output_buffer) return 0;
  decompress(chunk, std::span(static_cast<std::byte*>(output_buffer.get()), decompressed_bytes));
  H5free_memory(std::exchange(*buffer, output_buffer.release()));
  return *capacity = decompressed_bytes;
} catch (const std::exception&) {
  return 0;
}

std::size_t run_lz4_filter(unsigned flags, std::size_t /*parameter_count*/, const unsigned* /*parameters*/,
                           std::size_t size, std::size_t* capacity, void** buffer) {
  return decompress_filter_buffer(flags, size, capacity, buffer, decompress_lz4);
}

// `parameters` holds the major and minor version, the element size, the block size and the compressor.
std::size_t run_bitshuffle_filter(unsigned flags, std::size_t parameter_count, const unsigned* parameters,
                                  std::size_t size, std::size_t* capacity, void** buffer) {
  if (parameter_count < 5 || parameters[4] != bitshuffle_with_lz4 || !std::has_single_bit(parameters[2]) ||
      parameters[2] > 8)
    return 0;
  return decompress_filter_buffer(flags, size, capacity, buffer, [&](auto chunk, auto destination) {
    decompress_bitshuffle_lz4(chunk, parameters[2], destination);
  });
}

}  // namespace

void register_detector_filters() {
  static const std::array<H5Z_class2_t, 2> filters{
      {{H5Z_CLASS_T_VERS, lz4_filter, 1, 1, "lz4", nullptr, nullptr, run_lz4_filter},
       {H5Z_CLASS_T_VERS, bitshuffle_filter, 1, 1, "bitshuffle", nullptr, nullptr, run_bitshuffle_filter}}};
  for (const H5Z_class2_t& filter : filters) check_hdf5_result(H5Zregister(&filter), "register a filter");
}

void declare_filters(const Hdf5Id& creation_properties, ChunkCompression compression, std::size_t element_bytes) {
  if (compression == ChunkCompression::deflate) {
    check_hdf5_result(H5Pset_shuffle(*creation_properties), "declare the shuffle filter");
    check_hdf5_result(H5Pset_deflate(*creation_properties, 1), "declare the deflate filter");
  } else if (compression == ChunkCompression::bitshuffle_lz4) {
    register_detector_filters();
    const std::array<unsigned, 5> parameters{0, 4, static_cast<unsigned>(element_bytes), 0, bitshuffle_with_lz4};
    check_hdf5_result(
        H5Pset_filter(*creation_properties, bitshuffle_filter, H5Z_FLAG_OPTIONAL, parameters.size(), parameters.data()),
        "declare the bitshuffle filter");
  }
}

std::optional<ChunkEncoding> get_chunk_encoding(const Hdf5Id& creation_properties) {
  std::vector<H5Z_filter_t> filters(check_hdf5_result(H5Pget_nfilters(*creation_properties), "count the filters"));
  std::array<unsigned, 5> parameters{};
  for (unsigned index = 0; index < filters.size(); ++index) {
    std::size_t parameter_count = parameters.size();
    filters[index] =
        H5Pget_filter2(*creation_properties, index, nullptr, &parameter_count, parameters.data(), 0, nullptr, nullptr);
  }
  if (filters == std::vector{H5Z_FILTER_DEFLATE}) return ChunkEncoding::deflate;
  if (filters == std::vector{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE}) return ChunkEncoding::shuffle_deflate;
  if (filters == std::vector{lz4_filter}) return ChunkEncoding::lz4;
  if (filters == std::vector{bitshuffle_filter} && parameters[4] == bitshuffle_with_lz4)
    return ChunkEncoding::bitshuffle_lz4;
  return std::nullopt;
}

}  // namespace driftd
