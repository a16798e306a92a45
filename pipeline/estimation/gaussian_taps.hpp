#pragma once

#include <cmath>
#include <span>

namespace driftd {

// The middle and one side of a Gaussian filter whose taps sum to 1.
inline void fill_gaussian_taps(std::span<float> taps, double sigma) {
  double sum = -1;
  for (std::size_t offset = 0; offset < taps.size(); ++offset) {
    taps[offset] =
        offset == 0 ? 1 : static_cast<float>(std::exp(-0.5 * std::pow(static_cast<double>(offset) / sigma, 2)));
    sum += 2 * taps[offset];
  }
  for (float& tap : taps) tap = static_cast<float>(tap / sum);
}

}  // namespace driftd
