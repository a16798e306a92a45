#pragma once

#include <string_view>

namespace driftd {

std::string_view get_version();

}  // namespace driftd
