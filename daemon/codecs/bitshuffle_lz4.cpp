#include "daemon/codecs/bitshuffle_lz4.hpp"

#include <lz4.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <stdexcept>

#include "daemon/codecs/big_endian.hpp"
#include "daemon/codecs/bit_planes.hpp"

namespace driftd {
namespace {

using ByteSpan = std::span<const std::byte>;

constexpr std::size_t default_block_bytes = 8192;

ByteSpan consume_bytes(ByteSpan& data, std::size_t byte_count) {
  if (byte_count > data.size()) throw std::runtime_error("the compressed data are truncated");
  const ByteSpan consumed = data.first(byte_count);
  data = data.subspan(byte_count);
  return consumed;
}

template <class Word>
Word consume_big_endian(ByteSpan& data) {
  return read_big_endian<Word>(consume_bytes(data, sizeof(Word)));
}

// Returns the block size.
std::size_t consume_chunk_header(ByteSpan& chunk, std::size_t expected_bytes) {
  const auto total_bytes = consume_big_endian<std::uint64_t>(chunk);
  if (total_bytes != expected_bytes) {
    throw std::runtime_error(
        std::format("the compressed data hold {} bytes, but the frame has {}", total_bytes, expected_bytes));
  }
  return consume_big_endian<std::uint32_t>(chunk);
}

std::vector<std::byte> begin_chunk(std::size_t total_bytes) {
  std::vector<std::byte> chunk;
  chunk.reserve(total_bytes + total_bytes / 128 + 64);
  append_big_endian<std::uint64_t>(chunk, total_bytes);
  append_big_endian<std::uint32_t>(chunk, default_block_bytes);
  return chunk;
}

void append_lz4_block(std::vector<std::byte>& chunk, ByteSpan block, bool allows_uncompressed) {
  std::array<std::byte, LZ4_COMPRESSBOUND(default_block_bytes)> buffer;
  const int length =
      LZ4_compress_default(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(buffer.data()),
                           static_cast<int>(block.size()), buffer.size());
  ByteSpan compressed = std::span(buffer).first(length);
  if (allows_uncompressed && compressed.size() >= block.size()) compressed = block;
  append_big_endian<std::uint32_t>(chunk, compressed.size());
  chunk.append_range(compressed);
}

void decompress_lz4_block(ByteSpan block, std::span<std::byte> output, bool is_padded = false) {
  if (std::max(block.size(), output.size()) > LZ4_MAX_INPUT_SIZE) throw std::runtime_error("an LZ4 block is too large");
  const auto* source = reinterpret_cast<const char*>(block.data());
  auto* destination = reinterpret_cast<char*>(output.data());
  const int size = static_cast<int>(block.size());
  const int output_bytes = static_cast<int>(output.size());
  const int decompressed_bytes =
      is_padded ? LZ4_decompress_safe_partial(source, destination, size, output_bytes, output_bytes)
                : LZ4_decompress_safe(source, destination, size, output_bytes);
  if (decompressed_bytes != output_bytes)
    throw std::runtime_error("an LZ4 block is corrupt or does not match the frame size");
}

// Bytes after the last complete group of eight elements, which are stored uncompressed.
std::size_t get_unshuffled_tail_bytes(std::size_t total_bytes, std::size_t element_bytes) {
  if (element_bytes == 0) throw std::invalid_argument("element_bytes must be at least 1");
  return total_bytes % (8 * element_bytes);
}

void decompress_shuffled_blocks(ByteSpan data, std::size_t block_bytes, std::size_t element_bytes,
                                std::span<std::byte> output, bool is_padded) {
  const std::size_t tail_bytes = get_unshuffled_tail_bytes(output.size(), element_bytes);
  if (block_bytes == 0 || get_unshuffled_tail_bytes(block_bytes, element_bytes) != 0) {
    throw std::runtime_error(std::format("a block of {} bytes is not a multiple of eight pixels", block_bytes));
  }
  std::vector<std::byte> planes(std::min(block_bytes, output.size()));
  while (output.size() > tail_bytes) {
    const std::span block = std::span(planes).first(std::min(block_bytes, output.size() - tail_bytes));
    decompress_lz4_block(consume_bytes(data, consume_big_endian<std::uint32_t>(data)), block);
    from_bit_planes(block, element_bytes, output.first(block.size()));
    output = output.subspan(block.size());
  }
  std::copy_n(consume_bytes(data, tail_bytes).begin(), tail_bytes, output.begin());
  if (!data.empty() && !is_padded) throw std::runtime_error("the compressed data have trailing bytes");
}

}  // namespace

std::vector<std::byte> compress_bitshuffle_lz4(std::span<const std::byte> elements, std::size_t element_bytes) {
  const std::size_t tail_bytes = get_unshuffled_tail_bytes(elements.size(), element_bytes);
  std::vector<std::byte> chunk = begin_chunk(elements.size());
  std::array<std::byte, default_block_bytes> planes;
  while (elements.size() > tail_bytes) {
    const std::span block = std::span(planes).first(std::min(planes.size(), elements.size() - tail_bytes));
    to_bit_planes(consume_bytes(elements, block.size()), element_bytes, block);
    append_lz4_block(chunk, block, false);
  }
  chunk.append_range(elements);
  return chunk;
}

void decompress_bitshuffle_lz4(std::span<const std::byte> chunk, std::size_t element_bytes,
                               std::span<std::byte> output) {
  const bool is_padded = chunk.size() == output.size();
  const std::size_t block_bytes = consume_chunk_header(chunk, output.size());
  decompress_shuffled_blocks(chunk, block_bytes == 0 ? default_block_bytes : block_bytes, element_bytes, output,
                             is_padded);
}

std::vector<std::byte> compress_lz4(std::span<const std::byte> bytes) {
  std::vector<std::byte> chunk = begin_chunk(bytes.size());
  while (!bytes.empty())
    append_lz4_block(chunk, consume_bytes(bytes, std::min(default_block_bytes, bytes.size())), true);
  return chunk;
}

void decompress_lz4(std::span<const std::byte> chunk, std::span<std::byte> output) {
  const std::size_t block_bytes = consume_chunk_header(chunk, output.size());
  if (block_bytes == 0) throw std::runtime_error("the compressed data have a block size of 0");
  while (!output.empty()) {
    const std::span block = output.first(std::min(block_bytes, output.size()));
    const ByteSpan compressed = consume_bytes(chunk, consume_big_endian<std::uint32_t>(chunk));
    if (compressed.size() == block.size()) {
      std::copy(compressed.begin(), compressed.end(), block.begin());
    } else {
      decompress_lz4_block(compressed, block);
    }
    output = output.subspan(block.size());
  }
}

bool has_chunk_header(std::span<const std::byte> data, std::size_t uncompressed_bytes) {
  return data.size() >= 12 && read_big_endian<std::uint64_t>(data) == uncompressed_bytes;
}

void decompress_headerless_bitshuffle_lz4(std::span<const std::byte> blocks, std::size_t element_bytes,
                                          std::span<std::byte> output) {
  decompress_shuffled_blocks(blocks, default_block_bytes, element_bytes, output, blocks.size() == output.size());
}

void decompress_headerless_lz4(std::span<const std::byte> block, std::span<std::byte> output) {
  decompress_lz4_block(block, output, block.size() == output.size());
}

}  // namespace driftd
