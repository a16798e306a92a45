#include "pipeline/execution/in_flight_frame.hpp"

namespace driftd {

InFlightFrame::~InFlightFrame() {
  for (const auto& upload : uploads) {
    try {
      upload.get().wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed copy no longer reads the memory
    }
  }
  if (download() != nullptr) clWaitForEvents(1, &download());
}

}  // namespace driftd
