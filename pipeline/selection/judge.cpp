#include "pipeline/selection/judge.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/selection/tile_votes.hpp"

namespace driftd {
namespace {

constexpr double decisive_lead = 5;
constexpr double short_step = 8;   // pixels of level 0
constexpr double dust_reach = 32;  // pixels of level 0; further off, a sample at rest would show no likeness at all

}  // namespace

// The distinct answers that correlate nearly as well as the best, or in as much of the field.
std::vector<const Candidate*> Judge::contenders(std::span<const Candidate> candidates,
                                                const Expectation& expected) const {
  const bool has_good_answer = std::ranges::any_of(candidates, [&](const Candidate& candidate) {
    return is_credible(candidate) && !is_turned_from(candidate, expected);
  });
  const auto counts = [&](const Candidate& candidate) {
    const auto outweighs = [&](const Candidate& other) { return fits_few_objects_against(candidate, other); };
    return is_significant(candidate) && std::ranges::none_of(candidates, outweighs) &&
           !(has_good_answer && (is_turned_from(candidate, expected) || fits_one_object(candidate)));
  };
  const int level = telling_level();
  const int coarsest = grid_.levels.level_count - 1;
  double highest = 0;
  float widest = 0;
  float highest_when_coarse = 0;
  float most_significance = 0;
  for (const Candidate& candidate : candidates) {
    if (!counts(candidate)) continue;
    highest = std::max(highest, correlation_of(candidate, level));
    widest = std::max(widest, candidate.fit.tile_correlation[level]);
    highest_when_coarse = std::max(highest_when_coarse, candidate.fit.correlation[coarsest]);
    most_significance = std::max(most_significance, candidate.fit.significance);
  }
  std::vector<const Candidate*> kept;
  for (const Candidate& candidate : candidates) {
    const records::Fit& fit = candidate.fit;
    const bool keeps_up = 1 - correlation_of(candidate, level) < 1.2 * (1 - highest) + 0.1;
    const bool holds_widest =
        fit.tile_correlation[level] > widest - 0.05F || fit.significance > 0.9F * most_significance;
    const bool is_on_dust =
        may_rest_on_dust(candidate) && is_at_rest(candidate) && fit.correlation[coarsest] < highest_when_coarse;
    if (!counts(candidate) || !(keeps_up || (holds_widest && !is_on_dust))) continue;
    const auto twin = std::ranges::find_if(kept, [&](const Candidate* other) { return agree(*other, candidate); });
    if (twin == kept.end()) {
      kept.push_back(&candidate);
    } else if (candidate.fit.model >= (*twin)->fit.model &&
               candidate.get_uncertainty() < 0.7 * (*twin)->get_uncertainty()) {
      *twin = &candidate;
    }
  }
  return kept;
}

double Judge::misfit(const Candidate& candidate, int level) const {
  return misfit_of(correlation_of(candidate, level));
}

bool Judge::beats(const Candidate& one, const Candidate& other) const {
  const bool may_be_dust = may_rest_on_dust(other) || (is_at_rest(other) && !repetition_.is_lattice);
  if (one.fit.significance < least_significance_share * other.fit.significance && !may_be_dust) return false;
  // Where most of the field shows something, the fit that holds in most of it is the sample's.
  const int level = telling_level();
  if (!may_rest_on_dust(one) && !may_rest_on_dust(other) && !repetition_.is_periodic()) {
    const float gain = one.fit.tile_correlation[level] - other.fit.tile_correlation[level];
    if (std::abs(gain) > 0.1F) return gain > 0;
  }
  // Dust covers more tiles than a sparse sample does, but has less contrast. A fit may rest on it, or bend towards it.
  const auto is_truer = [&](const Candidate& a, const Candidate& b) {
    if (is_at_rest(b) && !is_at_rest(a) && a.fit.was_locked_to_pattern != 0) return true;
    if (is_at_rest(b) && !repetition_.is_lattice) return misfit_of(a.fit.correlation[level]) < 0.85 * misfit(b, level);
    return a.fit.model < b.fit.model && misfit(a, level) < 0.85 * misfit(b, level);
  };
  if (is_truer(one, other)) return true;
  return !is_truer(other, one) && wins_by_tiles(one, other);
}

bool Judge::wins_by_tiles(const Candidate& one, const Candidate& other) const {
  // The coarsest level blurs away dust, and all of a lattice but its faults.
  const int coarsest = grid_.levels.level_count - 1;
  if (misfit(one, coarsest) > std::min(misfit(other, coarsest) + 0.05, 2.5 * misfit(other, coarsest))) return false;
  // A far place of a lattice has fresh cells to lay on a part that has moved, so it must match the faults better too.
  const bool overlaps_less = repetition_.is_lattice && one.fit.significance < 0.85F * other.fit.significance;
  if (overlaps_less && misfit(one, coarsest) > misfit(other, coarsest)) return false;
  const double lead = lead_over(one, other);
  if (2 * misfit(one, coarsest) + 0.2 < misfit(other, coarsest)) return lead > -decisive_lead;
  // A few faults decide, though they are in too few tiles to give much of a lead.
  const bool is_far_better = !overlaps_less && 3 * misfit(one, coarsest) < misfit(other, coarsest);
  if (is_far_better && matches_faults_better(one, other)) return lead > 0;
  // Places of a lattice are many, so chance more often favours one.
  return lead > (repetition_.is_periodic() && one.fit.model >= other.fit.model ? 1 : 0.5) * decisive_lead;
}

std::vector<const Candidate*> Judge::unbeaten_among(const std::vector<const Candidate*>& rivals, const Candidate& first,
                                                    const Expectation& expected) const {
  const auto is_beaten_by = [&](const Candidate* one, const std::vector<const Candidate*>& others) {
    return std::ranges::any_of(others, [&](const Candidate* other) { return other != one && beats(*other, *one); });
  };
  std::vector<const Candidate*> unbeaten = rivals;
  std::erase_if(unbeaten, [&](const Candidate* one) { return is_beaten_by(one, rivals); });
  if (!repetition_.is_periodic() || unbeaten.empty()) return unbeaten;
  // The place that continues the track is not put out by one that was put out itself.
  const auto is_near = [&](const Candidate* one) { return continues(*one, expected, repetition_.period); };
  const auto near = std::ranges::find_if(rivals, is_near);
  if (near == rivals.end() || std::ranges::any_of(unbeaten, is_near)) return unbeaten;
  if (holds_its_place(**near, first, expected) || !is_beaten_by(*near, unbeaten)) unbeaten.push_back(*near);
  return unbeaten;
}

Ruling Judge::rule(std::span<const Candidate> candidates, const Expectation& expected) const {
  const std::vector<const Candidate*> rivals = contenders(candidates, expected);
  if (rivals.empty()) return {};
  const std::vector<const Candidate*> unbeaten = unbeaten_among(rivals, candidates.front(), expected);
  if (unbeaten.empty()) return {RegistrationStatus::ambiguous, rivals.front()};

  const Candidate* best = *std::ranges::min_element(unbeaten, {}, [&](const Candidate* candidate) {
    return compute_distance_at(grid_.get_region_centre(), candidate->transform, expected.transform);
  });
  // Chance seldom puts a match where the sample last was.
  const bool is_nearby = compute_distance_at(grid_.get_region_centre(), best->transform, expected.transform) <
                         short_step * grid_.decimation;
  if (!is_plausible(*best) || !(is_nearby || is_beyond_chance(*best)))
    return {RegistrationStatus::too_few_features, best};
  // Even a fit too weak to be believed shows that one at rest is on dust, if it does much better on the coarsest level.
  const int coarsest = grid_.levels.level_count - 1;
  const auto outdoes = [&](const Candidate& other) {
    return !agree(*best, other) && !fits_one_object(other) &&
           compute_distance_at(grid_.get_region_centre(), best->transform, other.transform) <
               dust_reach * grid_.decimation &&
           3 * (1.01 - correlation_of(other, coarsest)) < 1 - correlation_of(*best, coarsest);
  };
  if (is_at_rest(*best) && !repetition_.is_periodic() && std::ranges::any_of(candidates, outdoes)) {
    return {RegistrationStatus::ambiguous, best};
  }
  const bool is_unrivalled = std::ranges::all_of(unbeaten, [&](const Candidate* other) {
    return other == best ||
           continues(*best, expected,
                     compute_distance_at(grid_.get_region_centre(), best->transform, other->transform));
  });
  if (!is_unrivalled || misses_faults(*best, rivals, candidates.front(), expected) ||
      may_be_a_period_off(*best, candidates, expected)) {
    return {RegistrationStatus::ambiguous, best};
  }
  if (is_credible(*best)) return {RegistrationStatus::aligned, best};
  return {RegistrationStatus::too_few_features, best,
          is_limited_by_noise(*best) && grid_.decimation * best->get_uncertainty() < 0.7};
}

}  // namespace driftd
