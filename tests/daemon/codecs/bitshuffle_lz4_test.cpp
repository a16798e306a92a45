#include "daemon/codecs/bitshuffle_lz4.hpp"

#include <random>

#include "daemon/codecs/bit_planes.hpp"
#include "tests/support/catch.hpp"

namespace driftd {
namespace {

std::vector<std::byte> make_random_bytes(std::size_t byte_count, unsigned mask) {
  std::mt19937 random(byte_count);
  std::vector<std::byte> bytes(byte_count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() & mask);
  return bytes;
}

TEST_CASE("bit planes match a scalar reference implementation", "[codecs]") {
  const std::size_t element_bytes = GENERATE(1, 2, 4, 8);
  const std::size_t element_count = GENERATE(8, 120, 128, 136, 1000);
  const auto elements = make_random_bytes(element_count * element_bytes, 0xff);
  std::vector<std::byte> expected(elements.size());
  for (std::size_t plane = 0; plane < 8 * element_bytes; ++plane) {
    for (std::size_t index = 0; index < element_count; ++index) {
      const std::byte bit = elements[index * element_bytes + plane / 8] >> plane % 8 & std::byte{1};
      expected[(plane * element_count + index) / 8] |= bit << index % 8;
    }
  }
  std::vector<std::byte> actual(elements.size());
  to_bit_planes(elements, element_bytes, actual);
  CHECK(actual == expected);
  from_bit_planes(expected, element_bytes, actual);
  CHECK(actual == elements);
}

TEST_CASE("compression round-trips for any length and content", "[codecs]") {
  const std::size_t element_bytes = GENERATE(1, 2, 4, 8);
  const std::size_t element_count = GENERATE(1, 7, 8, 4096, 4099, 20011);
  const auto elements = make_random_bytes(element_count * element_bytes, GENERATE(0, 3, 0xff));
  std::vector<std::byte> shuffled(elements.size(), std::byte{1});
  std::vector<std::byte> headerless = shuffled;
  std::vector<std::byte> unshuffled = shuffled;
  const auto chunk = compress_bitshuffle_lz4(elements, element_bytes);
  decompress_bitshuffle_lz4(chunk, element_bytes, shuffled);
  decompress_headerless_bitshuffle_lz4(std::span(chunk).subspan(12), element_bytes, headerless);
  decompress_lz4(compress_lz4(elements), unshuffled);
  CHECK((shuffled == elements && headerless == elements && unshuffled == elements));
}

TEST_CASE("a truncated chunk or one of the wrong size is rejected", "[codecs]") {
  const auto elements = make_random_bytes(20006, 1);
  const auto chunk = compress_bitshuffle_lz4(elements, 2);
  std::vector<std::byte> output(elements.size());
  for (std::size_t length = chunk.size() - 1; length > 0; length = length * 9 / 10) {
    CHECK_THROWS_AS(decompress_bitshuffle_lz4(std::span(chunk).first(length), 2, output), std::runtime_error);
  }
  output.resize(8192);
  CHECK_THROWS_WITH(decompress_bitshuffle_lz4(chunk, 2, output), ContainsSubstring("20006"));
  CHECK_THROWS_WITH(decompress_headerless_bitshuffle_lz4(std::span(chunk).subspan(12), 2, output),
                    ContainsSubstring("trailing bytes"));
}

}  // namespace
}  // namespace driftd
