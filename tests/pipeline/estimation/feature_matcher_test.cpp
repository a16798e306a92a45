#include <algorithm>
#include <numbers>
#include <numeric>
#include <random>

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/estimation/kernels.hpp"
#include "pipeline/estimation/sift/feature_matcher.hpp"
#include "tests/support/kernel_fixture.hpp"

namespace driftd::kernel_tests {
namespace {

using SiftDescriptor = std::array<cl_uchar, records::DESCRIPTOR_BYTES>;
using Matches = std::vector<records::Match>;

int compute_squared_distance(const SiftDescriptor& first, const SiftDescriptor& second) {
  return std::transform_reduce(first.begin(), first.end(), second.begin(), 0, std::plus(),
                               [](int a, int b) { return (a - b) * (a - b); });
}

// Uploads each frame's items to the start of its block of MAX_KEYPOINTS slots.
template <class Item>
Buffer<Item> upload_to_slots(DeviceContext& device, const std::vector<std::vector<Item>>& frames) {
  std::vector<Item> slots(frames.size() * records::MAX_KEYPOINTS);
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    std::ranges::copy(frames[frame], &slots[frame * records::MAX_KEYPOINTS]);
  }
  return device.make_buffer(slots);
}

template <class Item>
Buffer<int> upload_counts(DeviceContext& device, const std::vector<std::vector<Item>>& frames) {
  std::vector<int> counts(frames.size());
  std::ranges::transform(frames, counts.begin(), [](const auto& items) { return static_cast<int>(items.size()); });
  return device.make_buffer(counts);
}

// Keypoint i has position (i, -i).
Buffer<records::Keypoint> upload_keypoints(DeviceContext& device,
                                           const std::vector<std::vector<SiftDescriptor>>& frames) {
  std::vector<std::vector<records::Keypoint>> keypoints(frames.size());
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    for (const SiftDescriptor& descriptor : frames[frame]) {
      const auto index = static_cast<float>(keypoints[frame].size());
      keypoints[frame].push_back({.x = index, .y = -index, .squared_norm = compute_squared_distance(descriptor, {})});
    }
  }
  return upload_to_slots(device, keypoints);
}

// Returns the index of the nearest candidate, or NaN if it fails Lowe's ratio test.
float find_expected_match(const SiftDescriptor& descriptor, const std::vector<SiftDescriptor>& candidates) {
  std::vector<std::pair<double, float>> ranked(candidates.size());
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    ranked[index] = {std::sqrt(compute_squared_distance(descriptor, candidates[index])), static_cast<float>(index)};
  }
  std::ranges::sort(ranked);
  return ranked.size() > 1 && ranked[0].first < 0.8 * ranked[1].first ? ranked[0].second : NAN;
}

constexpr Shape match_frame_shape{301, 417};

Matches generate_matches(const AffineTransform& transform, int match_count, double noise, unsigned seed) {
  std::mt19937 generator(seed);
  const auto draw_uniform = [&](double min_value, double max_value) {
    return std::uniform_real_distribution(min_value, max_value)(generator);
  };
  Matches matches(match_count);
  for (records::Match& match : matches) {
    const Point source{draw_uniform(0, match_frame_shape.column_count), draw_uniform(0, match_frame_shape.row_count)};
    match = {static_cast<float>(source.x), static_cast<float>(source.y),
             static_cast<float>(transform(source).x + draw_uniform(-noise, noise)),
             static_cast<float>(transform(source).y + draw_uniform(-noise, noise))};
  }
  return matches;
}

// Adds `outlier_count` outliers and as many unmatched keypoints, then shuffles.
Matches add_outliers(Matches matches, int outlier_count) {
  for (records::Match outlier : generate_matches({}, outlier_count, 300, 99)) {
    matches.push_back(outlier);
    outlier.reference_x = outlier.reference_y = NAN;
    matches.push_back(outlier);
  }
  std::ranges::shuffle(matches, std::mt19937(1));
  return matches;
}

std::vector<ConsensusArray> run_consensus_kernel(DeviceContext& device, std::vector<Matches> frames) {
  const int frame_count = static_cast<int>(frames.size());
  frames.insert(frames.begin(), Matches{});
  const auto results = device.allocate_buffer<ConsensusArray>(frame_count);
  device.launch(find_consensus_kernel, {records::CONSENSUS_COUNT, frame_count}, upload_to_slots(device, frames),
                upload_counts(device, frames), 1, cl_float2{{208, 150}}, results);
  return device.read(results, frame_count);
}

double compute_consensus_error(const records::Consensus& consensus, const AffineTransform& truth,
                               Shape shape = match_frame_shape) {
  return compute_rms_distance(to_transform(consensus.motion), truth, shape);
}

}  // namespace

TEST_CASE("A keypoint matches its nearest descriptor if it passes the ratio test", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  std::mt19937 generator(1);
  std::vector<SiftDescriptor> reference(GENERATE(0, 1, 2, 37));
  for (SiftDescriptor& descriptor : reference) std::ranges::generate(descriptor, generator);
  std::vector<std::vector<SiftDescriptor>> frames{
      std::vector<SiftDescriptor>(5), std::vector<SiftDescriptor>(19), {{}}, {}};
  // The descriptors range from exact copies of a reference descriptor to almost entirely random bytes.
  for (std::size_t index = 0; index < frames[1].size() && !reference.empty(); ++index) {
    frames[1][index] = reference[index * 2 % reference.size()];
    std::generate_n(frames[1][index].begin(), index * 7, std::ref(generator));
  }
  const auto matches = device.allocate_buffer<records::Match>(frames.size(), records::MAX_KEYPOINTS);
  const std::vector references{1, reference};
  device.launch(match_keypoints_kernel, {divide_round_up(32, records::MATCH_QUERIES_PER_GROUP), 3},
                upload_keypoints(device, frames), Buffer<cl_uchar>{upload_to_slots(device, frames)},
                upload_counts(device, frames), 1, upload_keypoints(device, references),
                Buffer<cl_uchar>{upload_to_slots(device, references)}, upload_counts(device, references), matches);
  for (int frame = 1; frame <= 2; ++frame) {
    const int keypoint_count = static_cast<int>(frames[frame].size());
    const Matches results = device.read(matches, keypoint_count, frame * records::MAX_KEYPOINTS);
    for (int index = 0; index < keypoint_count; ++index) {
      CAPTURE(reference.size(), frame, index);
      const records::Match match = results[index];
      const float expected_index = find_expected_match(frames[frame][index], reference);
      const auto expected_position = static_cast<float>(index);
      CHECK(describe_mismatch({{1, 4}, {match.reference_x, match.reference_y, match.x, match.y}},
                              {{1, 4}, {expected_index, -expected_index, expected_position, -expected_position}},
                              0) == "none");
    }
  }
}

TEST_CASE("Each motion model recovers its transform among outliers, and simpler models do not", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Point centre = get_centre(match_frame_shape);
  const std::array true_transforms{
      AffineTransform::make_translation({12.3, -7.6}), AffineTransform::make_similarity(centre, 2.5, 1, {3, 4}),
      AffineTransform::make_similarity(centre, -0.4, 1.3, {-20, 9}), AffineTransform{{1.1, 0.15, -30, 0.05, 0.9, 12}}};
  const int inlier_count = GENERATE(60, records::MAX_KEYPOINTS * 3 / 8);
  const int outlier_count = inlier_count * 5 / 6;
  std::vector<Matches> frames(records::MODEL_COUNT);
  for (int true_model = 0; true_model < records::MODEL_COUNT; ++true_model) {
    frames[true_model] =
        add_outliers(generate_matches(true_transforms.at(true_model), inlier_count, 0.3, true_model), outlier_count);
  }
  const auto results = run_consensus_kernel(device, frames);
  for (int index = 0; index < records::MODEL_COUNT * records::MODEL_COUNT; ++index) {
    const int true_model = index / records::MODEL_COUNT;
    const int model = index % records::MODEL_COUNT;
    CAPTURE(inlier_count, true_model, model);
    const records::Consensus& consensus = results[true_model].at(model);
    CHECK(consensus.keypoint_count == inlier_count + 2 * outlier_count);
    CHECK(consensus.match_count == inlier_count + outlier_count);
    if (model < true_model) {
      CHECK(consensus.inlier_count < inlier_count / 4);
    } else {
      CHECK(consensus.inlier_count == Approx(inlier_count).margin(1));
      // A single match has an RMS error of 0.25 px, so this bound requires a least-squares fit.
      CHECK(compute_consensus_error(consensus, true_transforms.at(true_model)) < 0.8 / std::sqrt(inlier_count));
    }
  }
}

TEST_CASE("The second-best consensus is the shift of the second-largest inlier set", "[kernels][small]") {
  WITH_EACH_TUNING(device);
  const AffineTransform majority_shift = AffineTransform::make_translation({5, 1});
  const AffineTransform minority_shift = AffineTransform::make_translation({-8, 3});
  Matches matches = generate_matches(majority_shift, 14, 0, 1);
  matches.append_range(generate_matches(minority_shift, 8, 0, 2));
  const ConsensusArray results = run_consensus_kernel(device, {add_outliers(matches, 3)}).front();
  CHECK(results[records::TRANSLATION].inlier_count == 14);
  CHECK(compute_consensus_error(results[records::TRANSLATION], majority_shift) < 1e-3);
  CHECK(results[records::SECOND_TRANSLATION].inlier_count == 8);
  CHECK(compute_consensus_error(results[records::SECOND_TRANSLATION], minority_shift) < 1e-3);
}

TEST_CASE("Insufficient or degenerate matches give few inliers and a finite transform", "[kernels]") {
  WITH_EACH_TUNING(device);
  Matches degenerate_matches = generate_matches({}, 40, 0, 1);
  for (records::Match& match : degenerate_matches) match.reference_x = match.reference_y = 50;
  const auto results =
      run_consensus_kernel(device, {{}, {{NAN, NAN, 1, 2}}, {{1, 2, 3, 4}}, add_outliers({}, 60), degenerate_matches});
  const std::array max_inlier_counts{0, 0, 1, 4, 2};
  for (std::size_t frame = 0; frame < results.size(); ++frame) {
    CAPTURE(frame);
    for (const records::Consensus& consensus : results[frame]) {
      CHECK(consensus.inlier_count <= max_inlier_counts.at(frame));
      CHECK(std::isfinite(compute_consensus_error(consensus, {})));
    }
  }
}

TEST_CASE("SIFT recovers a shift, a rotation by 110 degrees and a scale of 1.5", "[kernels]") {
  WITH_EACH_TUNING(device);
  const Shape shape{213, 275};
  const Point centre = get_centre(shape);
  const std::array true_transforms{AffineTransform::make_translation({31.4, -17.7}),
                                   AffineTransform::make_similarity(centre, 110 * std::numbers::pi / 180, 1, {4, -6}),
                                   AffineTransform::make_similarity(centre, 0.1, 1.5, {-5, 2})};
  const records::Plane plane = make_plane(shape);
  const auto reference_buffer = upload_images(device, {render_grains(shape)});
  const auto frame_buffer =
      upload_images(device, {make_filled_image(shape, 0), render_grains(shape, true_transforms[0]),
                             render_grains(shape, true_transforms[1]), render_grains(shape, true_transforms[2])});
  FeatureExtractor reference(device, plane, 1, 1);
  FeatureExtractor frames(device, plane, 1, 4);
  reference.extract_features(reference_buffer, reference_buffer, plane, 1);
  frames.extract_features(frame_buffer, frame_buffer, plane, 4);
  const auto results = FeatureMatcher(device, shape, 4).match_features(frames, 1, 3, reference);
  for (int model = 0; model < 3; ++model) {
    CAPTURE(model);
    const records::Consensus& consensus = results[model].at(model);
    CHECK(consensus.inlier_count > 40);
    CHECK(consensus.inlier_count > 0.7 * consensus.match_count);
    CHECK(compute_consensus_error(consensus, true_transforms.at(model), shape) < 0.2);
  }
}

}  // namespace driftd::kernel_tests
