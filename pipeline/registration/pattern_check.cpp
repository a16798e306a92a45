#include "pipeline/registration/pattern_check.hpp"

#include <algorithm>

#include "pipeline/selection/difference.hpp"

namespace driftd {
namespace {

// A part that moves on its own, or a bubble, also makes two layers, but only in its own share of the field.
constexpr double least_share = 0.25;
constexpr double ample_share = 0.5;
constexpr double grave_error = 0.7;  // weaker evidence counts only if the fit may be a pixel off
constexpr int wary_fits = 8;
constexpr double lattice_at_rest = 0.05;  // pixels of level 0

bool may_turn(const Candidate& candidate) { return candidate.fit.min_model != records::TRANSLATION; }

bool is_believed(const Ruling& ruling) { return ruling.status == RegistrationStatus::aligned || ruling.is_only_noisy; }

Ruling doubted(const Ruling& ruling) {
  return {.status = RegistrationStatus::ambiguous, .best = ruling.best, .shows_pattern = ruling.shows_pattern};
}

Candidate moved_to(const AffineTransform& shift, double uncertainty, Candidate candidate, const PyramidGeometry& grid) {
  candidate.transform = shift;
  records::Fit& fit = candidate.fit;
  fit.model = fit.min_model;
  // A shift says nothing of a freer model.
  std::ranges::fill(fit.solution, records::Solution{grid.convert_to_pose(shift), INFINITY});
  fit.solution[fit.model].uncertainty = static_cast<float>(uncertainty / grid.decimation);
  return candidate;
}

}  // namespace

void PatternCheck::gather(std::span<const Case> cases) {
  read_differences(cases);
  ask_witness(cases);
  unmix(cases);
}

Ruling PatternCheck::review(const Case& fit) {
  gather({&fit, 1});
  const std::optional<LayerSeparation>& layers = fit.evidence.layers;
  const Ruling ruling = may_be_drawn(fit) && layers && layers->is_conclusive ? ruled_by(*layers, fit) : fit.ruling;
  const bool is_unmixed = ruling.best == &fit.evidence.unmixed;
  has_unmixed_ = has_unmixed_ || is_unmixed;
  const bool was_watched = is_watched(fit);
  const bool is_disputed = was_watched && disputes(*layers, fit);
  hear_witness(fit);
  const bool was_pinned = is_pinned(fit);
  // One difference also passes for a shift where a part starts to move or cells flash, so it takes several to convince.
  const bool is_upheld = wary_for_ == wary_fits && is_disputed && layers->is_plausible;
  if (is_unmixed || pinned_for_ == wary_fits || is_upheld) {
    wary_for_ = wary_fits;
  } else if (was_pinned) {
    wary_for_ = std::min(wary_for_ + 3, wary_fits);
  } else if (was_watched) {
    --wary_for_;
  }
  return (was_pinned || is_disputed) && !is_unmixed ? doubted(ruling) : ruling;
}

void PatternCheck::forget_pattern() {
  witness_.dismiss();
  has_unmixed_ = false;
  pinned_for_ = wary_for_ = 0;
}

bool PatternCheck::may_be_pinned(const Case& fit) const {
  if (!is_believed(fit.ruling)) return false;
  const Candidate& best = *fit.ruling.best;
  // Without a flat even a lattice may be the detector's, as a fibre-optic plate's is. But that one does not jitter.
  const bool jitters =
      length_of(best.transform) / grid_.decimation > std::max(lattice_at_rest, 3 * best.get_uncertainty());
  if (fit.judge.repetition().is_lattice && jitters && pinned_for_ == 0) return false;
  return fit.judge.is_at_rest(best) && (!has_flat_ || fit.judge.may_rest_on_dust(best));
}

bool PatternCheck::layers_reach(const Candidate& candidate) const {
  return unmixer_.has_sufficient_coverage() &&
         length_of(candidate.transform) < int{records::LAYER_SEARCH_RADIUS} * unmixer_.get_pixel_size() &&
         bend_of(candidate.transform) < 3 * unmixer_.get_pixel_size();
}

bool PatternCheck::may_be_drawn(const Case& fit) const {
  const Candidate* best = fit.ruling.best;
  // The layers know nothing of the places of a lattice that lie beyond their range.
  if (best == nullptr || (fit.ruling.status != RegistrationStatus::aligned && fit.judge.repetition().is_periodic()))
    return false;
  return layers_reach(*best) && fit.judge.misfitting_share(*best) > (has_flat_ ? ample_share : least_share);
}

bool PatternCheck::is_watched(const Case& fit) const {
  return wary_for_ > 0 && is_believed(fit.ruling) && (may_be_pinned(fit) || layers_reach(*fit.ruling.best));
}

void PatternCheck::read_differences(std::span<const Case> cases) {
  std::vector<const Case*> suspects;
  for (const Case& fit : cases) {
    if (fit.evidence.least_shift || !may_be_pinned(fit)) continue;
    fit.evidence.least_shift = 0;
    suspects.push_back(&fit);
  }
  const auto differences_at = [&](int level) {
    std::vector<int> frames(suspects.size());
    std::ranges::transform(suspects, frames.begin(),
                           [](const Case* fit) { return fit->ruling.best->initial_guess.frame_index; });
    std::vector<Difference> found;
    for (const TileList& tiles : images_.refiner.compare_at_zero_shift(images_.frames, frames, level)) {
      found.emplace_back(tiles, level);
    }
    return found;
  };
  // One level clears a sample that stands still or jitters, so the others seldom have to be read.
  const std::vector<Difference> first_looks = differences_at(grid_.score_level);
  std::vector<std::vector<Difference>> levels;
  for (std::size_t index = 0; index < first_looks.size(); ++index) {
    if (first_looks[index].may_hide_a_pixel()) {
      levels.push_back({first_looks[index]});
    } else {
      suspects[index] = nullptr;
    }
  }
  std::erase(suspects, nullptr);
  for (int level = 0; level < grid_.levels.level_count; ++level) {
    if (level == grid_.score_level) continue;
    const std::vector<Difference> found = differences_at(level);
    for (std::size_t index = 0; index < suspects.size(); ++index) levels[index].push_back(found[index]);
  }
  for (std::size_t index = 0; index < suspects.size(); ++index) {
    suspects[index]->evidence.least_shift = shift_shown_by(levels[index]);
  }
}

void PatternCheck::ask_witness(std::span<const Case> cases) {
  std::vector<int> frames;
  std::vector<Evidence*> wanting;
  for (const Case& fit : cases) {
    if (!may_be_pinned(fit) || (fit.evidence.testimony && witness_.stands_by(*fit.evidence.testimony))) continue;
    frames.push_back(fit.ruling.best->initial_guess.frame_index);
    wanting.push_back(&fit.evidence);
  }
  const std::vector<Witness::Testimony> found = witness_.question(frames, has_flat_);
  for (std::size_t index = 0; index < found.size(); ++index) wanting[index]->testimony = found[index];
}

void PatternCheck::unmix(std::span<const Case> cases) {
  std::vector<const Candidate*> fits;
  std::vector<Evidence*> wanting;
  for (const Case& fit : cases) {
    if (!may_be_drawn(fit) && !is_watched(fit)) continue;
    if (fit.evidence.layers && fit.evidence.layers->tested_transform == fit.ruling.best->transform) continue;
    fits.push_back(fit.ruling.best);
    wanting.push_back(&fit.evidence);
  }
  const std::vector<LayerSeparation> found = unmixer_.separate_layers(images_.reference, images_.frames, fits);
  for (std::size_t index = 0; index < found.size(); ++index) wanting[index]->layers = found[index];
}

// A witness sees nothing while the sample passes its own place, so its word holds for a while.
void PatternCheck::hear_witness(const Case& fit) {
  if (!may_be_pinned(fit) || !fit.evidence.testimony) return;
  pinned_for_ = fit.evidence.testimony->has_moved ? wary_fits : std::max(pinned_for_ - 1, 0);
  witness_.offer(fit.ruling.best->initial_guess.frame_index, *fit.evidence.testimony);
}

bool PatternCheck::is_pinned(const Case& fit) const {
  if (!may_be_pinned(fit)) return false;
  return pinned_for_ > 0 ||
         fit.evidence.least_shift > 2 * length_of(fit.ruling.best->transform) / grid_.decimation + 0.12;
}

bool PatternCheck::is_off(const Candidate& candidate, const LayerSeparation& layers, double tolerance) const {
  // The layers give the shift where the contrast is, which a turn makes differ from that of the centre.
  const double by_turn = may_turn(candidate) ? 0.4 * bend_of(candidate.transform) : 0;
  return layers.min_tested_error > std::max(tolerance, 0.1 * unmixer_.get_pixel_size()) + by_turn;
}

// The difference loses a sample that moves further than its grain. The layers do not, but take any part for it.
bool PatternCheck::disputes(const LayerSeparation& layers, const Case& fit) const {
  const Candidate& best = *fit.ruling.best;
  // A sample that changes the images so much by moving also shows which way it went. Flashing cells do not.
  const bool has_changed_much =
      fit.judge.misfitting_share(best) > least_share && best.fit.correlation[grid_.score_level] < 0.9F;
  const bool is_mere_change = may_be_pinned(fit) && has_changed_much && !layers.is_plausible;
  return layers.is_consistent && !is_mere_change && is_off(best, layers, grave_error);
}

Ruling PatternCheck::ruled_by(const LayerSeparation& layers, const Case& fit) const {
  const Candidate& best = *fit.ruling.best;
  const bool is_ample = fit.judge.misfitting_share(best) > ample_share;
  // A pattern that is stronger in one part bends a fit, by a part of the shift. More than that is a turn of the sample.
  if (bend_of(best.transform) > 0.6 * length_of(layers.shift) + 0.1) return fit.ruling;
  // If the still layer is the stronger it may be the sample, and the other a part of it or a structure in the beam.
  const bool follows = has_unmixed_ || length_of(best.transform) > 0.3 * length_of(layers.shift);
  if (!follows && (!is_ample || (has_flat_ && !fit.judge.may_rest_on_dust(best)))) return fit.ruling;

  Ruling ruling = fit.ruling;
  ruling.shows_pattern = is_ample;
  // Where the fit is right, it is the more precise.
  if (is_off(best, layers, is_ample && follows ? most_uncertainty : grave_error)) ruling = doubted(ruling);
  if (ruling.status == RegistrationStatus::aligned || !is_ample || !follows) return ruling;
  const double uncertainty = uncertainty_in_place_of(best, layers);
  if (uncertainty >= most_uncertainty) return ruling;
  fit.evidence.unmixed = moved_to(layers.shift, uncertainty, best, grid_);
  return {.status = RegistrationStatus::aligned, .best = &fit.evidence.unmixed, .shows_pattern = true};
}

// The layers give a shift and no more, so the fit's bend must be small, or the pattern's doing.
double PatternCheck::uncertainty_in_place_of(const Candidate& candidate, const LayerSeparation& layers) const {
  const double bend = bend_of(candidate.transform);
  if (may_turn(candidate)) return std::hypot(layers.uncertainty, bend);
  const double drawn_by = compute_distance_at(grid_.get_region_centre(), layers.shift, candidate.transform);
  return bend < std::max(drawn_by, most_uncertainty) ? layers.uncertainty : INFINITY;
}

double PatternCheck::bend_of(const AffineTransform& transform) const {
  const AffineTransform shift = AffineTransform::make_translation(transform.get_shift_at(grid_.get_region_centre()));
  return grid_.compute_region_distance(transform, shift);
}

}  // namespace driftd
