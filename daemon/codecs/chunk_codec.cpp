#include "daemon/codecs/chunk_codec.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>

#include "daemon/codecs/big_endian.hpp"
#include "daemon/codecs/bitshuffle_lz4.hpp"

namespace driftd {
namespace {

template <std::size_t element_size>
void shuffle_bytes(std::span<const std::byte> elements, std::span<std::byte> planes) {
  const std::size_t element_count = elements.size() / element_size;
  for (std::size_t plane = 0; plane < element_size; ++plane) {
    for (std::size_t index = 0; index < element_count; ++index)
      planes[plane * element_count + index] = elements[index * element_size + plane];
  }
}

// Appends the final blocks of a deflate stream.
void append_deflated(std::vector<std::byte>& stream, std::span<const std::byte> bytes) {
  // Level 1: higher levels barely improve the ratio on noisy data.
  thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::size_t start = stream.size();
  const std::size_t max_compressed_bytes = libdeflate_deflate_compress_bound(compressor.get(), bytes.size());
  stream.resize(start + max_compressed_bytes);
  stream.resize(start + libdeflate_deflate_compress(compressor.get(), bytes.data(), bytes.size(), &stream[start],
                                                    max_compressed_bytes));
}

// Appends non-compressed, non-final deflate blocks (RFC 1951, 3.2.4).
void append_stored_blocks(std::vector<std::byte>& stream, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t size = std::min<std::size_t>(bytes.size(), 0xffff);
    for (const std::size_t value : {std::size_t{0}, size, size >> 8, ~size, ~size >> 8})
      stream.push_back(static_cast<std::byte>(value));
    stream.insert(stream.end(), bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(size));
    bytes = bytes.subspan(size);
  }
}

// Estimates compressibility from an evenly spaced sample of about 3% of `bytes`.
bool is_incompressible(std::span<const std::byte> bytes) {
  constexpr std::size_t sample_block_bytes = 1024;
  if (bytes.size() < 64 * sample_block_bytes) return false;
  std::vector<std::byte> sample;
  for (std::size_t offset = 0; offset + sample_block_bytes <= bytes.size(); offset += 31 * sample_block_bytes) {
    sample.append_range(bytes.subspan(offset, sample_block_bytes));
  }
  std::vector<std::byte> deflated;
  append_deflated(deflated, sample);
  return deflated.size() >= sample.size() - sample.size() / 100;
}

// The low byte planes of measured values are noise. Storing them uncompressed halves the time that deflate takes.
std::vector<std::byte> shuffle_and_deflate(std::span<const std::byte> elements, std::size_t element_size) {
  std::vector<std::byte> planes(element_size == 1 ? 0 : elements.size());
  if (element_size == 2) shuffle_bytes<2>(elements, planes);
  if (element_size == 4) shuffle_bytes<4>(elements, planes);
  if (element_size == 8) shuffle_bytes<8>(elements, planes);
  if (element_size > 1) elements = planes;
  const std::size_t plane_bytes = elements.size() / element_size;
  std::size_t incompressible_bytes = 0;
  while (incompressible_bytes + plane_bytes < elements.size() &&
         is_incompressible(elements.subspan(incompressible_bytes, plane_bytes)))
    incompressible_bytes += plane_bytes;

  std::vector<std::byte> chunk{std::byte{0x78}, std::byte{0x01}};  // zlib header (RFC 1950)
  chunk.reserve(elements.size() + elements.size() / 128 + 64);
  append_stored_blocks(chunk, elements.first(incompressible_bytes));
  append_deflated(chunk, elements.subspan(incompressible_bytes));
  append_big_endian<std::uint32_t>(chunk, libdeflate_adler32(1, elements.data(), elements.size()));
  return chunk;
}

template <std::size_t element_size>
void unshuffle_bytes(std::span<const std::byte> planes, std::span<std::byte> elements) {
  const std::size_t element_count = elements.size() / element_size;
  for (std::size_t index = 0; index < element_count; ++index) {
    for (std::size_t plane = 0; plane < element_size; ++plane)
      elements[index * element_size + plane] = planes[plane * element_count + index];
  }
}

void inflate_and_unshuffle(std::span<const std::byte> chunk, std::size_t element_size, std::span<std::byte> elements) {
  std::vector<std::byte> planes(element_size == 1 ? 0 : elements.size());
  const std::span destination = element_size == 1 ? elements : std::span(planes);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  if (libdeflate_zlib_decompress(decompressor.get(), chunk.data(), chunk.size(), destination.data(), destination.size(),
                                 nullptr) != LIBDEFLATE_SUCCESS) {
    throw std::runtime_error("a deflate-compressed chunk is corrupt");
  }
  if (element_size == 2) unshuffle_bytes<2>(planes, elements);
  if (element_size == 4) unshuffle_bytes<4>(planes, elements);
  if (element_size == 8) unshuffle_bytes<8>(planes, elements);
}

}  // namespace

void decompress_chunk(ChunkEncoding encoding, std::span<const std::byte> chunk, std::size_t element_bytes,
                      std::span<std::byte> elements) {
  if (encoding == ChunkEncoding::deflate) inflate_and_unshuffle(chunk, 1, elements);
  if (encoding == ChunkEncoding::shuffle_deflate) inflate_and_unshuffle(chunk, element_bytes, elements);
  if (encoding == ChunkEncoding::lz4) decompress_lz4(chunk, elements);
  if (encoding == ChunkEncoding::bitshuffle_lz4) decompress_bitshuffle_lz4(chunk, element_bytes, elements);
}

std::vector<std::byte> compress_chunk(ChunkCompression compression, std::span<const std::byte> elements,
                                      std::size_t element_bytes) {
  if (compression == ChunkCompression::deflate) return shuffle_and_deflate(elements, element_bytes);
  if (compression == ChunkCompression::bitshuffle_lz4) return compress_bitshuffle_lz4(elements, element_bytes);
  return {elements.begin(), elements.end()};
}

}  // namespace driftd
