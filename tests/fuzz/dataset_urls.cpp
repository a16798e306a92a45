// Fuzzes the parser of dataset URLs: file, dataset and slice.
#include <cstdlib>
#include <stdexcept>

#include "daemon/readers/dataset_url.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* input, std::size_t size) {
  try {
    const driftd::DatasetUrl url = driftd::parse_dataset_url({input, size}, "/base");
    if (!url.file.is_absolute() || url.slice.step < 1) std::abort();
    const driftd::DatasetUrl canonical_url{"/file", "/dataset", url.slice};
    if (driftd::parse_dataset_url(canonical_url.to_string(), "/") != canonical_url) std::abort();
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
