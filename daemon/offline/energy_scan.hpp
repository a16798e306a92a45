// Flat selection for energy scans, in which flats of different energies must not be pooled.
#pragma once

#include "daemon/readers/scan.hpp"

namespace driftd {

bool is_energy_scan(const std::vector<ScanEntry>& flats);

// Inserts before each sample the `flats` nearest to it in energy, wherever in the scan they were acquired.
// The original flat entries become FrameKind::skip.
std::vector<ScanEntry> interleave_flats_by_energy(const std::vector<ScanEntry>& entries,
                                                  const std::vector<ScanEntry>& flats);

}  // namespace driftd
