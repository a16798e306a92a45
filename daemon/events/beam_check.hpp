#pragma once

#include "pipeline/core/image.hpp"

namespace driftd {

// Whether some area of `flat` is brighter than `dark` by more than noise and offset drift explain. The area may be as
// small as 0.1% of the image. NaN pixels count as not illuminated. False if the shapes differ.
bool has_beam(const Image& flat, const Image& dark);

}  // namespace driftd
