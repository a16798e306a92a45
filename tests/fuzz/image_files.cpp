// Fuzzes the EDF and npy readers, passing each input to both as a file.
#include <cstdlib>
#include <stdexcept>

#include "daemon/readers/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::byte* input, std::size_t size) {
  static const auto file = std::make_shared<const driftd::File>(driftd::File::create_temporary("/dev/shm"));
  file->write(0, {input, size});
  file->resize(size);
  for (const auto open : {driftd::open_edf, driftd::open_npy}) {
    driftd::Scan scan;
    try {
      scan = open(file);
    } catch (const std::runtime_error&) {
      continue;
    }
    // If a file opens, every frame that it lists must be readable in full.
    for (const driftd::ScanEntry& entry : scan.entries) {
      const driftd::RawFrame frame = scan.read_entry(entry).raw;
      if (frame.bytes.size() != frame.shape.get_pixel_count() * get_bytes_per_pixel(frame.type)) std::abort();
    }
  }
  return 0;
}
