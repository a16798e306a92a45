#include "pipeline/selection/renewal.hpp"

#include <algorithm>

namespace driftd {
namespace {

constexpr int first_few = 4;
constexpr int growth = 4;  // each step halves the mean's noise
constexpr int shortest_mean = 4;
constexpr int longest_mean = 64;
constexpr double noisy = 0.1;       // an uncertainty that a quieter reference would lessen
constexpr double very_noisy = 0.3;  // and one that blurs a mean, unless it has more frames

}  // namespace

void Renewal::History::add(const Sighting& sighting) {
  if (seen < first_few) first_likeness += (sighting.likeness - first_likeness) / (seen + 1);
  seen = std::min(seen + 1, first_few + 1);
  if (!sighting.uncertainty) return;
  if (measured < first_few) first_uncertainty += (*sighting.uncertainty - first_uncertainty) / ++measured;
  recent_uncertainty += (*sighting.uncertainty - recent_uncertainty) / measured;
}

bool Renewal::History::shows_fading(const Sighting& sighting) const {
  // A noisy series is given up for its uncertainty before its likeness has fallen far.
  const bool is_losing_hold = recent_uncertainty > 1.5 * std::max(first_uncertainty, noisy);
  return seen > first_few && sighting.likeness < (is_losing_hold ? 0.95 : 0.8) * first_likeness;
}

// Flats may come too often for any fading to show between two of them.
bool Renewal::History::shows_loss(const Sighting& sighting) const {
  return seen > first_few && sighting.likeness < 0.65 * first_likeness;
}

void Renewal::begin_with_reference(bool is_first) {
  history_ = across_flats_ = {};
  adopted_frames_ = 1;
  aim_ = is_first && options_.reference_frame_count > 1 ? Aim::asked_for : Aim::quieter_frame;
}

void Renewal::expect_new_contrast() {
  history_ = {};
  has_pattern_ = false;
  if (aim_ == Aim::quieter_frame || aim_ == Aim::quieter_mean) aim_ = Aim::none;
}

Renewal::Step Renewal::advance(const Sighting& sighting, int frames_in_mean) {
  history_.add(sighting);
  across_flats_.add(sighting);
  const int frames = frames_in_mean + 1;
  if (aim_ == Aim::asked_for) {
    if (frames < options_.reference_frame_count) return Step::add_frame;
    history_ = across_flats_ = {};
    aim_ = Aim::none;
    return Step::adopt_in_place;
  }

  const bool is_stale = history_.shows_fading(sighting) || across_flats_.shows_loss(sighting) || sighting.overlap < 0.5;
  const bool may_be_noisy = history_.seen < shortest_mean - 1 || history_.recent_uncertainty > noisy;
  const bool is_wanted =
      aim_ == Aim::successor ? is_stale : aim_ != Aim::none && !is_stale && may_be_noisy && !has_pattern_;
  if (!is_wanted || !options_.renew_reference) {
    aim_ = Aim::successor;
    adopted_frames_ = 0;
    return Step::drop_mean;
  }

  if (has_pattern_) {
    if (frames < shortest_mean || !sighting.is_aligned) return Step::add_frame;
    history_ = across_flats_ = {};
    return Step::adopt_latest_alone;
  }

  const int fewest = history_.recent_uncertainty > very_noisy ? growth * shortest_mean : shortest_mean;
  if (frames < std::max(fewest, std::min(growth * adopted_frames_, longest_mean))) return Step::add_frame;
  const Step step = aim_ == Aim::quieter_mean ? Step::adopt_in_place : Step::adopt_with_error;
  history_ = across_flats_ = {};
  adopted_frames_ = frames;
  aim_ = frames < longest_mean ? Aim::quieter_mean : Aim::none;
  return step;
}

}  // namespace driftd
