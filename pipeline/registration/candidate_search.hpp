#pragma once

#include <vector>

#include "pipeline/estimation/correlator.hpp"
#include "pipeline/estimation/periodicity.hpp"
#include "pipeline/estimation/sift/feature_matcher.hpp"
#include "pipeline/registration/pattern_check.hpp"

namespace driftd {

// The candidates and measurements for one frame against the current reference.
struct SearchResult {
  int frame_index = 0;
  records::Consensus sift_consensus{};
  std::vector<Candidate> candidates;
  AffineTransform assumed_linear_part;  // rotation, scale and shear assumed by the last correlation
  bool is_resolved = false;             // no further candidates are needed
  PatternCheck::Evidence pattern_evidence;
};

// Finds candidate transforms for a batch of frames, trying methods in order of increasing cost until one succeeds.
class CandidateSearch {
 public:
  CandidateSearch(DeviceContext& device, Fft& fft, const PyramidGeometry& geometry, const RegistrationOptions& options,
                  int capacity);

  void notify_flat_change(bool has_flat) { pattern_check_.change_flat(has_flat); }
  bool has_flat() const { return pattern_check_.has_flat(); }
  void load_frames(const Buffer<float>& frames, int frame_count, const Buffer<cl_uchar>& usable_mask);
  void set_reference(const Buffer<float>& images, int image_index, const Buffer<cl_uchar>& usable_mask,
                     const Region& region);

  // `frame_indices` refers to loaded frames and must be ascending. Each result is independent of the other frames.
  std::vector<SearchResult> find_candidates(std::span<const int> frame_indices, MotionModel min_model);
  // Selects a candidate, given the motion prior `expected`. The returned value points into `result`.
  Ruling select_candidate(SearchResult& result, const Expectation& expected);

  const Buffer<records::IntensityRange>& get_intensity_ranges() const { return frame_pyramid_.get_intensity_ranges(); }
  const LevelStatistics& get_statistics(int frame_index) const { return frame_statistics_.at(frame_index); }
  const LevelStatistics& get_reference_statistics() const { return reference_statistics_; }
  Judge make_selector(int frame_index) const {
    return {geometry_, reference_statistics_, get_statistics(frame_index), periodicity_};
  }

 private:
  void search_by_sift(std::vector<SearchResult>& results);
  void search_by_correlation(std::vector<SearchResult>& results, int rotation_count);
  void search_lattice_translations(std::vector<SearchResult>& results);
  // Adds a candidate refined from the last accepted transform, unless it could not affect the selection.
  void refine_from_prior(SearchResult& result, const Expectation& expected);
  void refine_and_append(std::span<SearchResult> results, std::span<const InitialGuess> guesses);
  void refit_with_min_model(std::vector<Candidate>& candidates);
  int get_coarsest_level() const;
  AffineTransform get_linear_part(const SearchResult& result) const;
  bool has_diverged(const Candidate& candidate) const;
  bool is_resolved_by_sift(const SearchResult& result) const;

  const PyramidGeometry& geometry_;
  SearchMethod method_;
  bool allows_rotation_;
  Pyramid frame_pyramid_;
  Pyramid reference_pyramid_;
  FeatureExtractor frame_features_;
  FeatureExtractor reference_features_;
  FeatureMatcher matcher_;
  Refiner refiner_;
  Correlator correlator_;
  PatternCheck pattern_check_;
  std::vector<LevelStatistics> frame_statistics_;
  LevelStatistics reference_statistics_;
  Periodicity periodicity_;
};

}  // namespace driftd
