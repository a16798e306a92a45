#pragma once

#include <string>
#include <string_view>

namespace driftd {

// Repairs the invalid JSON that real senders produce, so that one attribute does not lose a frame: non-finite numbers,
// unquoted, unescaped or non-UTF-8 strings, and areaDetector's 8-bit attributes written as raw characters.
std::string repair_json(std::string_view text);

}  // namespace driftd
