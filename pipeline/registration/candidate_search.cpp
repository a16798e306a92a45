#include "pipeline/registration/candidate_search.hpp"

#include <algorithm>

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/selection/consensus_selection.hpp"
#include "pipeline/selection/tile_votes.hpp"

namespace driftd {
namespace {

// In level-0 pixels. A guess from the prior would converge to any candidate within a third of this distance.
constexpr double prior_search_radius = 16;
// In level-0 pixels. A rotation or shear that displaces the frame further is accepted without a refit.
constexpr double max_compromise_distance = 8;

}  // namespace

CandidateSearch::CandidateSearch(DeviceContext& device, Fft& fft, const PyramidGeometry& geometry,
                                 const RegistrationOptions& options, int capacity)
    : geometry_(geometry),
      method_(options.method),
      allows_rotation_(options.model != MotionModel::translation),
      frame_pyramid_(device, geometry, capacity),
      reference_pyramid_(device, geometry, 1),
      frame_features_(device, frame_pyramid_.get_smoothed_plane(), Pyramid::smoothing_sigma, capacity),
      reference_features_(device, reference_pyramid_.get_smoothed_plane(), Pyramid::smoothing_sigma, 1),
      matcher_(device, geometry.get_level_shape(geometry.sift_level), capacity),
      refiner_(device, geometry, capacity),
      correlator_(device, fft, geometry),
      pattern_check_(device, fft, geometry, capacity, {reference_pyramid_, frame_pyramid_, refiner_}) {}

void CandidateSearch::load_frames(const Buffer<float>& frames, int frame_count, const Buffer<cl_uchar>& usable_mask) {
  frame_pyramid_.build_levels(frames, 0, frame_count, usable_mask, geometry_.search_area);
  if (method_ != SearchMethod::correlation) {
    frame_features_.extract_features(frame_pyramid_.get_smoothed_images(), frame_pyramid_.get_bands(),
                                     geometry_.levels.level[geometry_.sift_level].plane, frame_count);
  }
  frame_statistics_ = frame_pyramid_.read_statistics(frame_count);
}

void CandidateSearch::set_reference(const Buffer<float>& images, int image_index, const Buffer<cl_uchar>& usable_mask,
                                    const Region& region) {
  reference_pyramid_.build_levels(images, image_index, 1, usable_mask, region);
  reference_features_.extract_features(reference_pyramid_.get_smoothed_images(), reference_pyramid_.get_bands(),
                                       geometry_.levels.level[geometry_.sift_level].plane, 1);
  refiner_.set_reference(reference_pyramid_);
  correlator_.set_reference(reference_pyramid_);
  pattern_check_.change_reference(region);
  reference_statistics_ = reference_pyramid_.read_statistics(1).front();
  periodicity_ = detect_periodicity(geometry_, reference_pyramid_, reference_statistics_, correlator_, refiner_);
}

std::vector<SearchResult> CandidateSearch::find_candidates(std::span<const int> frame_indices, MotionModel min_model) {
  refiner_.set_min_model(min_model);
  std::vector<SearchResult> results;
  for (const int frame_index : frame_indices) results.push_back({.frame_index = frame_index});
  if (results.empty()) return results;
  if (method_ != SearchMethod::correlation) search_by_sift(results);
  search_by_correlation(results, 1);
  if (allows_rotation_) search_by_correlation(results, Correlator::max_rotation_count);
  if (periodicity_.is_periodic()) search_lattice_translations(results);
  // Batches the kernel launches of the pattern check: the motion prior seldom changes which candidate is selected.
  std::vector<PatternCheck::Case> cases;
  for (SearchResult& result : results) {
    const Judge selector = make_selector(result.frame_index);
    cases.push_back({selector, selector.rule(result.candidates, {}), result.pattern_evidence});
  }
  pattern_check_.gather(cases);
  return results;
}

Ruling CandidateSearch::select_candidate(SearchResult& result, const Expectation& expected) {
  refine_from_prior(result, expected);
  const Judge selector = make_selector(result.frame_index);
  return pattern_check_.review({selector, selector.rule(result.candidates, expected), result.pattern_evidence});
}

// Lattice translations can be distinguished only after rotation and scale have been compensated.
void CandidateSearch::search_lattice_translations(std::vector<SearchResult>& results) {
  for (SearchResult& result : results) {
    result.is_resolved = compute_rms_distance(get_linear_part(result), result.assumed_linear_part,
                                              geometry_.region.shape) < geometry_.decimation;
  }
  search_by_correlation(results, 1);
}

void CandidateSearch::search_by_sift(std::vector<SearchResult>& results) {
  const int first_index = results.front().frame_index;
  const auto batch_consensuses = matcher_.match_features(
      frame_features_, first_index, results.back().frame_index + 1 - first_index, reference_features_);
  std::vector<InitialGuess> guesses;
  for (SearchResult& result : results) {
    ConsensusArray consensuses = batch_consensuses[result.frame_index - first_index];
    if (periodicity_.is_lattice) discard_symmetric_rotations(consensuses);
    result.sift_consensus = consensuses.at(select_best_model(consensuses));
    const std::vector<int> selected_indices = select_for_refinement(consensuses);
    for (const int index : selected_indices) {
      const AffineTransform transform =
          geometry_.to_frame_coordinates(to_transform(consensuses.at(index).motion), geometry_.sift_level);
      // On the coarse levels, competing candidates would converge to the same optimum.
      const int coarsest_level = index == selected_indices.front() ? get_coarsest_level() : geometry_.correlation_level;
      guesses.push_back({result.frame_index, transform, SearchMethod::sift, coarsest_level, MotionModel::affine,
                         consensuses.at(index).inlier_count});
    }
  }
  refine_and_append(results, guesses);
  for (SearchResult& result : results) {
    result.is_resolved = is_resolved_by_sift(result) || (method_ == SearchMethod::sift && !periodicity_.is_periodic());
  }
}

bool CandidateSearch::is_resolved_by_sift(const SearchResult& result) const {
  if (result.candidates.empty() || periodicity_.is_periodic()) return false;
  const Judge selector = make_selector(result.frame_index);
  const Candidate& candidate = result.candidates.front();
  const double pixel_size = geometry_.decimation << geometry_.sift_level;
  const bool is_near_guess = compute_distance_at(geometry_.get_region_centre(), candidate.transform,
                                                 candidate.initial_guess.transform) < pixel_size;
  // A fixed pattern yields as many matches as a sample, but only at zero shift.
  const bool has_moved = compute_distance_at(geometry_.get_region_centre(), candidate.transform, {}) > 2 * pixel_size;
  const bool has_many_inliers = has_moved && result.sift_consensus.inlier_count >= convincing_inliers;
  return is_near_guess && (has_many_inliers ? selector.is_credible(candidate) : selector.is_convincing(candidate));
}

// On levels too coarse to resolve the period, guesses at different lattice translations would merge.
int CandidateSearch::get_coarsest_level() const {
  return periodicity_.is_periodic() ? std::max(std::ilogb(periodicity_.period / geometry_.decimation / 4), 0)
                                    : int{records::MAX_LEVELS};
}

AffineTransform CandidateSearch::get_linear_part(const SearchResult& result) const {
  const Candidate* best = make_selector(result.frame_index).rule(result.candidates, {}).best;
  if (best == nullptr) return {};
  const Point shift = best->transform.get_shift_at(get_centre(geometry_.region.shape));
  return AffineTransform::make_translation({-shift.x, -shift.y}) * best->transform;
}

void CandidateSearch::search_by_correlation(std::vector<SearchResult>& results, int rotation_count) {
  std::vector<Correlator::Query> queries;
  for (SearchResult& result : results) {
    if (result.is_resolved) continue;
    result.assumed_linear_part = rotation_count == 1 ? get_linear_part(result) : AffineTransform{};
    queries.push_back({result.frame_index, result.assumed_linear_part});
  }
  const auto peaks = correlator_.find_correlation_peaks(frame_pyramid_, queries, rotation_count);
  std::vector<InitialGuess> guesses;
  for (std::size_t index = 0; index < queries.size(); ++index) {
    for (const Correlator::Peak& peak : peaks[index]) {
      if (peak.correlation < 0.7 * peaks[index].front().correlation) continue;
      guesses.push_back({queries[index].frame_index, peak.transform, SearchMethod::correlation, get_coarsest_level()});
    }
  }
  refine_and_append(results, guesses);
  for (SearchResult& result : results) {
    if (result.is_resolved) continue;
    const Judge selector = make_selector(result.frame_index);
    const Candidate* best = selector.rule(result.candidates, {}).best;
    result.is_resolved = best != nullptr && selector.needs_no_turn(*best);
  }
}

void CandidateSearch::refine_from_prior(SearchResult& result, const Expectation& expected) {
  const Judge selector = make_selector(result.frame_index);
  const auto is_near_prior = [&](const Candidate& candidate) {
    return selector.continues(candidate, {expected.transform}, prior_search_radius * geometry_.decimation);
  };
  // Many inliers represent most of the field, whereas a correlation peak represents only its strongest feature.
  const bool is_supported_by_sift =
      !periodicity_.is_periodic() && result.sift_consensus.inlier_count >= convincing_inliers &&
      result.candidates.size() == 1 && !selector.is_turned_from(result.candidates.front(), expected);
  const bool has_candidate_near_prior = std::ranges::any_of(result.candidates, is_near_prior);
  const bool may_help = periodicity_.is_periodic()
                            ? !has_candidate_near_prior
                            : method_ == SearchMethod::automatic &&
                                  !(result.is_resolved && (is_supported_by_sift || has_candidate_near_prior));
  if (!may_help) return;
  refine_and_append({&result, 1}, std::array{InitialGuess{result.frame_index, expected.transform,
                                                          SearchMethod::previous, get_coarsest_level()}});
}

void CandidateSearch::refine_and_append(std::span<SearchResult> results, std::span<const InitialGuess> guesses) {
  std::vector<Candidate> candidates = refiner_.refine_guesses(frame_pyramid_, guesses);
  refit_with_min_model(candidates);
  std::vector<InitialGuess> retries;
  for (Candidate& candidate : candidates) {
    if (has_diverged(candidate)) retries.emplace_back(candidate.initial_guess).coarsest_level = geometry_.sift_level;
    std::ranges::find(results, candidate.initial_guess.frame_index, &SearchResult::frame_index)
        ->candidates.push_back(std::move(candidate));
  }
  if (!retries.empty()) refine_and_append(results, retries);
}

// Shading fixed on the detector, or a change in the sample, can make the coarse levels diverge from a good guess.
bool CandidateSearch::has_diverged(const Candidate& candidate) const {
  const InitialGuess& guess = candidate.initial_guess;
  const double pixel_size = geometry_.decimation << geometry_.sift_level;
  const bool has_left_guess =
      compute_distance_at(geometry_.get_region_centre(), candidate.transform, guess.transform) >= 1.5 * pixel_size;
  if (!has_left_guess || guess.coarsest_level <= geometry_.correlation_level) return false;
  const Judge selector = make_selector(guess.frame_index);
  const bool has_nonzero_shift =
      compute_distance_at(geometry_.get_region_centre(), guess.transform, {}) > 2 * pixel_size;
  if (guess.method != SearchMethod::sift) return has_nonzero_shift && selector.is_at_rest(candidate);
  // Matches at zero shift may come from a fixed pattern, in which case the fit is right to move away.
  return has_nonzero_shift || selector.likeness(candidate) < 0.7;
}

// Refits candidates that use more parameters than the minimum model. The refit replaces the original if that was only a
// compromise between two parts of the sample that move independently.
void CandidateSearch::refit_with_min_model(std::vector<Candidate>& candidates) {
  const MotionModel min_model = refiner_.get_min_model();
  std::vector<InitialGuess> guesses;
  std::vector<Candidate*> originals;
  for (Candidate& candidate : candidates) {
    if (!candidate.has_solution() || candidate.fit.model == static_cast<int>(min_model)) continue;
    const AffineTransform restricted_transform = geometry_.restrict_to_model(min_model, candidate.transform);
    if (compute_rms_distance(restricted_transform, candidate.transform, geometry_.frame_shape) >
        max_compromise_distance * geometry_.decimation)
      continue;
    guesses.push_back({candidate.initial_guess.frame_index, restricted_transform, candidate.initial_guess.method,
                       get_coarsest_level(), min_model, candidate.initial_guess.inlier_count});
    originals.push_back(&candidate);
  }
  std::vector<Candidate> refits = refiner_.refine_guesses(frame_pyramid_, guesses);
  std::vector<InitialGuess> mirrored_guesses;
  for (std::size_t index = 0; index < refits.size(); ++index) {
    if (!is_bridge(*originals[index], refits[index])) continue;
    // The other part, which may be the larger, lies at the mirror image of the refit about the compromise.
    InitialGuess& mirrored_guess = mirrored_guesses.emplace_back(guesses[index]);
    mirrored_guess.transform = mirrored_guess.transform * refits[index].transform.inverse() * mirrored_guess.transform;
    mirrored_guess.coarsest_level = std::min(geometry_.correlation_level, mirrored_guess.coarsest_level);
    *originals[index] = std::move(refits[index]);
  }
  std::ranges::move(refiner_.refine_guesses(frame_pyramid_, mirrored_guesses), std::back_inserter(candidates));
}

}  // namespace driftd
