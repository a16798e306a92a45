#include "daemon/offline/energy_scan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/calibration/acquisition_match.hpp"

namespace driftd {
namespace {

constexpr double min_relative_energy_range = 2e-4;  // the bandwidth of a crystal monochromator

using EnergyStepFlats = std::vector<ScanEntry>;

bool is_same_energy(double first, double second) {
  return std::abs(first - second) <= energy_step_tolerance * std::abs(first);
}

std::vector<EnergyStepFlats> split_by_energy(const std::vector<ScanEntry>& flats) {
  std::vector<EnergyStepFlats> steps;
  for (const ScanEntry& flat : flats) {
    if (steps.empty() || !is_same_energy(*steps.back().front().energy_ev, *flat.energy_ev)) steps.emplace_back();
    steps.back().push_back(flat);
  }
  return steps;
}

// Selects the step nearest in energy to `sample`; ties go to the step nearest in frame number.
const EnergyStepFlats& find_nearest_flats(const std::vector<EnergyStepFlats>& steps, const ScanEntry& sample) {
  return *std::ranges::min_element(steps, {}, [&](const EnergyStepFlats& flats) {
    const double energy = *flats.front().energy_ev;
    const double sample_energy = sample.energy_ev.value_or(energy);
    return std::pair(is_same_energy(energy, sample_energy) ? 0 : std::abs(energy - sample_energy),
                     std::max(flats.front().number - sample.number, sample.number - flats.back().number));
  });
}

}  // namespace

bool is_energy_scan(const std::vector<ScanEntry>& flats) {
  if (flats.empty()) return false;
  const auto [min_entry, max_entry] = std::ranges::minmax(flats, {}, &ScanEntry::energy_ev);
  return min_entry.energy_ev &&
         *max_entry.energy_ev - *min_entry.energy_ev > min_relative_energy_range * *max_entry.energy_ev;
}

std::vector<ScanEntry> interleave_flats_by_energy(const std::vector<ScanEntry>& entries,
                                                  const std::vector<ScanEntry>& flats) {
  const std::vector<EnergyStepFlats> steps = split_by_energy(flats);
  const EnergyStepFlats* active_flats = nullptr;
  std::vector<ScanEntry> ordered;
  for (ScanEntry entry : entries) {
    if (entry.kind == FrameKind::flat) entry.kind = FrameKind::skip;
    const EnergyStepFlats* required_flats =
        entry.kind == FrameKind::sample ? &find_nearest_flats(steps, entry) : active_flats;
    if (std::exchange(active_flats, required_flats) != required_flats) {
      for (const ScanEntry& flat : *required_flats) ordered.push_back({flat.index, entry.number, FrameKind::flat});
    }
    ordered.push_back(entry);
  }
  return ordered;
}

}  // namespace driftd
