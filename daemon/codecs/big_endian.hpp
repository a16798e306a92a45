// Big-endian integers at any alignment.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

namespace driftd {

static_assert(std::endian::native == std::endian::little);

// `bytes` must have at least sizeof(Word) elements.
template <std::unsigned_integral Word>
Word read_big_endian(std::span<const std::byte> bytes) {
  Word word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return std::byteswap(word);
}

template <std::unsigned_integral Word>
void append_big_endian(std::vector<std::byte>& bytes, Word value) {
  const Word word = std::byteswap(value);
  bytes.append_range(std::as_bytes(std::span(&word, 1)));
}

}  // namespace driftd
