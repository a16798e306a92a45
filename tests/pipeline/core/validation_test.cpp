#include "pipeline/core/validation.hpp"

#include "tests/support/catch.hpp"

namespace driftd {

TEST_CASE("Invalid options are refused with the name and value of the member", "[core]") {
  const auto wrong_shape = std::make_shared<const Image>(make_filled_image({9, 7}, 0));
  const auto truncated = std::make_shared<const Image>(Image{{7, 9}, {1, 2}});
  const std::vector<std::pair<ProcessingOptions, std::string>> cases{
      {{.correction = {.roi = Region{1, 1, {7, 2}}}}, "correction.roi [1, 1, 7, 2] does not lie inside"},
      {{.correction = {.binning = {0, 1}}}, "correction.binning.row_count is 0"},
      {{.correction = {.binning = {1, -2}}}, "correction.binning.column_count is -2"},
      {{.correction = {.empty_region = Region{}}}, "correction.empty_region [0, 0, 0, 0]"},
      {{.correction = {.zinger_threshold = NAN}}, "correction.zinger_threshold is nan"},
      {{.registration = {.model = static_cast<MotionModel>(17)}}, "registration.model is 17"},
      {{.registration = {.method = SearchMethod::previous}}, "registration.method is previous"},
      {{.registration = {.reference_frame_count = 0}}, "registration.reference_frame_count is 0"},
      {{.registration = {.reference = wrong_shape}}, "the reference is 9 x 7 pixels"},
      {{.registration = {.mask = truncated}}, "the registration mask has 2 values; shape 7 x 9 requires 63"},
      {{.registration = {.max_drift = NAN}}, "registration.max_drift is nan"},
      {{.correction = {.roi = Region{0, 0, {7, 4}}}, .registration = {.region = Region{0, 4, {7, 5}}}},
       "registration.region does not overlap"},
      {{.resample = {.margin = -1}}, "resample.margin is -1"},
      {{.resample = {.margin = 9000}}, "a margin of 9000"}};
  CHECK_NOTHROW(validate_options({}, {7, 9}));
  for (const auto& [options, expected_message] : cases) {
    CHECK_THROWS_AS(validate_options(options, {7, 9}), std::invalid_argument);
    CHECK_THROWS_WITH(validate_options(options, {7, 9}), ContainsSubstring(expected_message));
  }
  CHECK_THROWS_WITH(validate_calibration({.flat = truncated}, {7, 9}), ContainsSubstring("the flat has 2 values"));
}

TEST_CASE("Invalid formats, frames and tunings are refused", "[core]") {
  CHECK_THROWS_WITH(validate_format({{0, 9}}), ContainsSubstring("the frame shape is 0 x 9"));
  CHECK_THROWS_WITH(validate_format({{-7, -9}}), ContainsSubstring("the frame shape is -7 x -9"));
  CHECK_THROWS_WITH(validate_format({{32768, 32768}}), ContainsSubstring("the pixel count at most"));
  CHECK_THROWS_WITH(validate_format({{7, 9}, PixelType::float16}), ContainsSubstring("convert the pixels to float32"));
  CHECK_THROWS_WITH(validate_raw_frame(make_raw_frame(PixelType::uint16, {7, 9}, std::vector<std::uint16_t>(62))),
                    "raw.bytes has 124 bytes; shape 7 x 9 of uint16 requires 126");
  CHECK_NOTHROW(validate_tuning({}));
  CHECK_THROWS_WITH(validate_tuning({.batch_size = -1}), ContainsSubstring("batch_size is -1"));
  CHECK_THROWS_WITH(validate_tuning({.group_size = 512}), ContainsSubstring("group_size is 512"));
  CHECK_THROWS_WITH(validate_tuning({.group_size = 48}), ContainsSubstring("a power of two"));
  CHECK_THROWS_WITH(validate_tuning({.vector_width = 2}), ContainsSubstring("vector_width is 2"));
}

}  // namespace driftd
