#include "pipeline/selection/consensus_selection.hpp"

#include "pipeline/selection/place_judge.hpp"

namespace driftd {
namespace {

constexpr int min_excess_inlier_count = 4;  // beyond the model's minimal sample, which always fits

int count_excess_inliers(const ConsensusArray& consensuses, int index) {
  constexpr std::array<int, records::CONSENSUS_COUNT> minimal_sample_sizes{1, 2, 2, 3, 1};
  return consensuses.at(index).inlier_count - minimal_sample_sizes.at(index);
}

}  // namespace

int select_best_model(const ConsensusArray& consensuses) {
  int best = records::TRANSLATION;
  for (int model = records::RIGID; model < records::MODEL_COUNT; ++model) {
    if (consensuses.at(model).score > 1.2F * consensuses.at(best).score + 2) best = model;
  }
  return best;
}

void discard_symmetric_rotations(ConsensusArray& consensuses) {
  for (records::Consensus& consensus : consensuses) {
    const records::Motion& motion = consensus.motion;
    if (std::abs(std::atan2(motion.yx - motion.xy, 2 + motion.xx + motion.yy)) < symmetric_turn) continue;
    consensus.score = 0;
    consensus.inlier_count = 0;
  }
}

std::vector<int> select_for_refinement(const ConsensusArray& consensuses) {
  const int best = select_best_model(consensuses);
  std::vector<int> selected_indices{best};
  if (best != records::TRANSLATION && consensuses[records::TRANSLATION].score > 0.5F * consensuses.at(best).score) {
    selected_indices.push_back(records::TRANSLATION);
  }
  const records::Consensus& best_translation = consensuses[records::TRANSLATION];
  const records::Consensus& runner_up = consensuses[records::SECOND_TRANSLATION];
  const bool is_distinct =
      std::hypot(best_translation.motion.x - runner_up.motion.x, best_translation.motion.y - runner_up.motion.y) > 2;
  const bool may_be_fixed_pattern = std::hypot(best_translation.motion.x, best_translation.motion.y) < 1;
  if (selected_indices.back() == records::TRANSLATION && is_distinct &&
      (may_be_fixed_pattern || runner_up.score > 0.2F * best_translation.score)) {
    selected_indices.push_back(records::SECOND_TRANSLATION);
  }
  std::erase_if(selected_indices,
                [&](int index) { return count_excess_inliers(consensuses, index) < min_excess_inlier_count; });
  return selected_indices;
}

}  // namespace driftd
