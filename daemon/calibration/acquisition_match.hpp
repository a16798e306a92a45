// Relative tolerances within which two energies or exposures count as equal.
#pragma once

#include <cmath>
#include <optional>

namespace driftd {

inline constexpr double energy_step_tolerance = 3e-5;    // below the finest step of an energy scan
inline constexpr double energy_jitter_tolerance = 1e-4;  // of a stationary monochromator's readback
inline constexpr double flat_energy_tolerance = 0.01;    // a flat further from a frame's energy does not suit it
inline constexpr double exposure_tolerance = 0.01;

// A value that is absent or not positive is unknown, and differs from nothing.
inline bool is_different(std::optional<double> first, std::optional<double> second, double tolerance) {
  return first > 0 && second > 0 && std::abs(*first - *second) > tolerance * *first;
}

}  // namespace driftd
