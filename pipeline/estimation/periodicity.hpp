#pragma once

#include "pipeline/estimation/correlator.hpp"
#include "pipeline/estimation/refiner.hpp"

namespace driftd {

// `reference` must be the current reference of both `correlator` and `refiner`.
Periodicity detect_periodicity(const PyramidGeometry& geometry, const Pyramid& reference,
                               const LevelStatistics& statistics, Correlator& correlator, Refiner& refiner);

}  // namespace driftd
