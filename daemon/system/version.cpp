#include "daemon/system/version.hpp"

namespace driftd {

std::string_view get_version() { return DRIFTD_VERSION; }

}  // namespace driftd
