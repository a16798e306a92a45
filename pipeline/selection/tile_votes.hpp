// Two fits of one frame, compared tile by tile.
#pragma once

#include "pipeline/core/estimates.hpp"

namespace driftd {

// By how many standard deviations the tiles that both cover speak for `one` rather than `other`.
double lead_over(const Candidate& one, const Candidate& other);

// A few objects, one of which moves on its own, can pass for a turned or sheared whole. It shows when a fit of a
// plainer model does as well in most tiles, or has as many that agree more closely.
bool is_bridge(const Candidate& free, const Candidate& plain);

}  // namespace driftd
