#include "pipeline/selection/renewal.hpp"

#include <functional>
#include <vector>

#include "tests/support/catch.hpp"

namespace driftd {
namespace {

// Returns the indices of the frames after which the reference is updated. Frame 0 is the initial reference.
std::vector<int> find_update_frames(
    const RegistrationOptions& options,
    const std::function<Renewal::Sighting(int frame, Renewal& policy)>& get_observation) {
  Renewal policy(options);
  policy.begin_with_reference(true);
  std::vector<int> update_frames;
  int mean_frame_count = 1;
  for (int frame = 1; frame < 200; ++frame) {
    const Renewal::Step step = policy.advance(get_observation(frame, policy), mean_frame_count);
    mean_frame_count =
        step == Renewal::Step::drop_mean || step == Renewal::Step::adopt_latest_alone ? 0 : mean_frame_count + 1;
    if (step != Renewal::Step::drop_mean && step != Renewal::Step::add_frame) update_frames.push_back(frame);
  }
  return update_frames;
}

auto make_constant_observer(double uncertainty) {
  return [=](int /*frame*/, Renewal& /*policy*/) { return Renewal::Sighting{1, uncertainty}; };
}

}  // namespace

TEST_CASE("The reference is averaged only while its noise limits the uncertainty") {
  CHECK(find_update_frames({}, make_constant_observer(0.05)).empty());
  CHECK(find_update_frames({}, make_constant_observer(0.2)) == std::vector{3, 15, 63});
  CHECK(find_update_frames({}, make_constant_observer(0.5)) == std::vector{15, 63});
  CHECK(find_update_frames({.reference_frame_count = 10}, make_constant_observer(0.5)) == std::vector{9});
  CHECK(find_update_frames({.renew_reference = false}, make_constant_observer(0.5)).empty());
}

TEST_CASE("The reference is updated after four consecutive frames of reduced correlation") {
  const auto make_decorrelating_observer = [](int frames) {
    return
        [=](int frame, Renewal& /*policy*/) { return Renewal::Sighting{frame >= 50 && frame < 50 + frames ? 0.7 : 1}; };
  };
  CHECK(find_update_frames({}, make_decorrelating_observer(3)).empty());
  CHECK(find_update_frames({}, make_decorrelating_observer(4)) == std::vector{53});
}

TEST_CASE("Increasing uncertainty updates the reference before frames are rejected") {
  const auto frames = find_update_frames(
      {}, [](int frame, Renewal& /*policy*/) { return Renewal::Sighting{1 - 0.004 * frame, 0.05 + 0.005 * frame}; });
  REQUIRE_FALSE(frames.empty());
  CHECK(frames.front() < 30);
}

TEST_CASE("A drop in beam intensity does not replace a valid reference") {
  CHECK(find_update_frames({}, [](int frame, Renewal& /*policy*/) {
          return Renewal::Sighting{1, frame < 50 ? 0.08 : 0.25};
        }).empty());
}

TEST_CASE("One fit limited by a fixed pattern does not stop the averaging") {
  CHECK(find_update_frames({}, [](int frame, Renewal& /*policy*/) {
          return frame == 1 ? Renewal::Sighting{1} : Renewal::Sighting{1, 0.2};
        }) == std::vector{3, 15, 63});
}

TEST_CASE("With a fixed pattern, a decorrelated reference is replaced by one aligned frame, never by a mean") {
  CHECK(find_update_frames({}, [](int frame, Renewal& policy) {
          policy.expect_pattern();
          return Renewal::Sighting{frame < 50 ? 1 : 0.7, 0.2, 1, frame != 53};
        }) == std::vector{54});
}

TEST_CASE("With a new flat per frame, the reference is kept until correlation drops by a third or overlap is low") {
  CHECK(find_update_frames({}, [](int frame, Renewal& policy) {
          policy.expect_new_contrast();
          return Renewal::Sighting{frame < 50 ? 1 : 0.7, 0.2, frame >= 100 && frame < 104 ? 0.4 : 1};
        }) == std::vector{103});
  CHECK(find_update_frames({}, [](int frame, Renewal& policy) {
          policy.expect_new_contrast();
          return Renewal::Sighting{frame < 50 ? 1 : 0.6, 0.2};
        }) == std::vector{53});
}

}  // namespace driftd
