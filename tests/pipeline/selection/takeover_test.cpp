#include "pipeline/selection/takeover.hpp"

#include "tests/support/catch.hpp"

namespace driftd {
namespace {

void record_stationary_frames(Takeover& takeover, int frame_count, double contrast) {
  for (int frame = 0; frame < frame_count; ++frame) takeover.note_aligned(0.05, 0.02, contrast);
}

}  // namespace

TEST_CASE("Only a reference that may be a fixed pattern is replaced by a frame of much higher contrast") {
  Takeover takeover;
  takeover.begin(1);
  record_stationary_frames(takeover, 5, 1);
  CHECK_FALSE(takeover.is_due(2));
  CHECK(takeover.is_due(3));

  SECTION("A gradual increase in contrast does not trigger replacement") {
    record_stationary_frames(takeover, 40, 2);
    CHECK_FALSE(takeover.is_due(3));
  }
  SECTION("Drift rules out a fixed pattern only if it is significant relative to the uncertainty") {
    takeover.note_aligned(1.3, 0.2, 1);
    CHECK(takeover.is_due(3));
    takeover.note_aligned(1.3, 0.02, 1);
    CHECK_FALSE(takeover.is_due(3));
  }
  SECTION("A frame aligned after a new flat rules out a fixed pattern") {
    takeover.note_new_flat();
    CHECK(takeover.is_due(3));
    record_stationary_frames(takeover, 1, 1);
    CHECK_FALSE(takeover.is_due(3));
  }
}

TEST_CASE("The former reference is kept until the new one has as many aligned frames, or 17 consecutive ones") {
  const auto [former_frame_count, new_frame_count, is_kept] =
      GENERATE(table<int, int, bool>({{0, 0, true}, {5, 4, true}, {5, 5, false}, {100, 16, true}, {100, 17, false}}));
  const auto low_contrast_reference = std::make_shared<const ReferenceImage>();
  const auto high_contrast_reference = std::make_shared<const ReferenceImage>();
  Takeover takeover;
  takeover.begin(1);
  record_stationary_frames(takeover, former_frame_count, 1);
  takeover.begin_in_place_of(low_contrast_reference, 9);
  record_stationary_frames(takeover, new_frame_count, 9);
  CAPTURE(former_frame_count, new_frame_count);
  CHECK(takeover.trade(high_contrast_reference, 8) == nullptr);
  CHECK(takeover.trade(high_contrast_reference, 1.2) == (is_kept ? low_contrast_reference : nullptr));
  CHECK(takeover.trade(low_contrast_reference, 1.2) == nullptr);
  CHECK(takeover.trade(low_contrast_reference, 8) == (is_kept ? high_contrast_reference : nullptr));
}

TEST_CASE("Outlier frames neither evict the earlier reference nor block a later sample") {
  const auto low_contrast_reference = std::make_shared<const ReferenceImage>();
  const auto outlier_reference = std::make_shared<const ReferenceImage>();
  Takeover takeover;
  takeover.begin(1);
  takeover.begin_in_place_of(low_contrast_reference, 3);
  takeover.begin_in_place_of(outlier_reference, 9);
  CHECK_FALSE(takeover.is_due(9));
  CHECK(takeover.trade(outlier_reference, 1) == low_contrast_reference);
  CHECK(takeover.trade(low_contrast_reference, 9) == outlier_reference);
  CHECK(takeover.is_due(9));
}

}  // namespace driftd
