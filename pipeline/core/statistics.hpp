#pragma once

#include <algorithm>
#include <vector>

namespace driftd {

// The element of rank floor(fraction * size). `values` must not be empty, and `fraction` must be in [0, 1).
template <class Value>
Value compute_quantile(std::vector<Value> values, double fraction) {
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size()));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

}  // namespace driftd
