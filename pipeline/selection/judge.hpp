// Which candidate to believe, if any. No device is involved.
#pragma once

#include <span>

#include "pipeline/selection/place_judge.hpp"

namespace driftd {

struct Ruling {
  RegistrationStatus status = RegistrationStatus::too_few_features;
  const Candidate* best = nullptr;  // also when it is not believed
  bool is_only_noisy = false;       // not aligned, yet placed well enough for a mean of frames
  bool shows_pattern = false;       // one that is fixed on the detector
};

class Judge : public PlaceJudge {
 public:
  using PlaceJudge::PlaceJudge;

  Ruling rule(std::span<const Candidate> candidates, const Expectation& expected) const;

 private:
  double misfit(const Candidate& candidate, int level) const;
  bool beats(const Candidate& one, const Candidate& other) const;
  // The coarsest level says how great a lead it takes.
  bool wins_by_tiles(const Candidate& one, const Candidate& other) const;
  std::vector<const Candidate*> contenders(std::span<const Candidate> candidates, const Expectation& expected) const;
  std::vector<const Candidate*> unbeaten_among(const std::vector<const Candidate*>& rivals, const Candidate& first,
                                               const Expectation& expected) const;
};

}  // namespace driftd
