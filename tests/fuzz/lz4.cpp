// Fuzzes the LZ4 framings. Bytes 0 and 1 give the decompressed size, and byte 2 the element size and framing. The
// remaining bytes are both decompressed and round-tripped.
#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "daemon/codecs/bitshuffle_lz4.hpp"

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* input, std::size_t size) {
  if (size < 4) return 0;
  std::vector<std::byte> output(1 + input[0] + 256 * (input[1] % 128));
  const std::size_t element_bytes = std::size_t{1} << input[2] % 4;
  const std::span data = std::as_bytes(std::span(input, size)).subspan(3);
  try {
    const int framing = input[2] / 4 % 4;
    if (framing == 0) driftd::decompress_bitshuffle_lz4(data, element_bytes, output);
    if (framing == 1) driftd::decompress_headerless_bitshuffle_lz4(data, element_bytes, output);
    if (framing == 2) driftd::decompress_lz4(data, output);
    if (framing == 3) driftd::decompress_headerless_lz4(data, output);
  } catch (const std::runtime_error&) {
    output.clear();
  }

  output = std::vector<std::byte>(data.size());
  driftd::decompress_bitshuffle_lz4(driftd::compress_bitshuffle_lz4(data, element_bytes), element_bytes, output);
  if (!std::equal(output.begin(), output.end(), data.begin())) std::abort();
  return 0;
}
