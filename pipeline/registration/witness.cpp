#include "pipeline/registration/witness.hpp"

#include <algorithm>
#include <array>

#include "pipeline/selection/difference.hpp"
#include "pipeline/selection/hidden_shift.hpp"

namespace driftd {
namespace {

// A steady drift shows best against a frame that lies half way, whose difference has a quarter of the energy.
constexpr double telling_growth = 3;

// The frames show the share of the shift that the moving layer has of the contrast. A part that moves on its own shows
// most of it. A far fainter layer is more likely the beam or a flow over a still sample, above all after a flat.
bool is_of_sample(const HiddenShift& shift, double pixel, bool has_flat) {
  const double contrast_share = shift.open_length / shift.length;
  return shift.significance > 4.5 && shift.share > 0.25 && pixel * shift.length > 0.7 &&
         contrast_share > (has_flat ? 0.15 : 0.01) && contrast_share < 0.33;
}

// Hum and the stripes of a beam roll over a sample that stands still.
bool is_of_stripes(const HiddenShift& shift) { return shift.significance > 3 && shift.breadth < 0.2; }

}  // namespace

Witness::Witness(DeviceContext& device, const PyramidGeometry& grid, int capacity, const Pyramid& reference,
                 const Pyramid& frames, Refiner& refiner)
    : grid_(grid),
      reference_(reference),
      frames_(frames),
      from_reference_(refiner),
      from_witness_(device, grid, capacity) {}

void Witness::dismiss() {
  ++number_;
  levels_.clear();
}

std::vector<Witness::Testimony> Witness::question(std::span<const int> frames, bool has_flat) {
  std::vector<Testimony> found(frames.size(), {number_});
  std::vector<bool> is_striped(frames.size());
  for (const Level& level : levels_) {
    const std::vector<TileList> from_reference = from_reference_.compare_at_zero_shift(frames_, frames, level.level);
    const std::vector<TileList> from_witness = from_witness_.compare_at_zero_shift(frames_, frames, level.level);
    for (std::size_t index = 0; index < found.size(); ++index) {
      const HiddenShift shift(
          {level.reference_alone, level.reference_to_witness, from_reference[index], from_witness[index]});
      found[index].has_moved |= is_of_sample(shift, grid_.decimation << level.level, has_flat);
      is_striped[index] = is_striped[index] || is_of_stripes(shift);
      found[index].growth = std::max(found[index].growth, typical_change(from_reference[index]) / level.change);
    }
  }
  for (std::size_t index = 0; index < found.size(); ++index) found[index].has_moved &= !is_striped[index];
  return found;
}

void Witness::offer(int frame, const Testimony& testimony) {
  if (!levels_.empty() && (testimony.has_moved || testimony.growth < telling_growth)) return;
  dismiss();
  from_witness_.set_reference(frames_, frame);
  // A sample faint enough to hide shows next to nothing on the finest level.
  for (int level = std::min(1, grid_.levels.level_count - 1); level < grid_.levels.level_count; ++level) {
    const TileList tiles = from_reference_.compare_at_zero_shift(frames_, std::array{frame}, level).front();
    levels_.push_back({level, typical_change(tiles),
                       from_reference_.compare_at_zero_shift(reference_, std::array{0}, level).front(), tiles});
  }
}

}  // namespace driftd
