#include "daemon/monitor/live_view.hpp"

#include "tests/support/catch.hpp"

namespace driftd {

TEST_CASE("a long series keeps its jumps and its unaligned frames in bounded memory", "[monitor]") {
  DriftHistory history;
  for (int number = 0; number < 100000; ++number) {
    history.add_frame(number, {.shift = {number == 777 ? 40.0 : 1.0, -2},
                               .status = number == 55555 ? RegistrationStatus::blank : RegistrationStatus::aligned});
  }
  CHECK(history.get_spans().size() <= DriftHistory::max_span_count);
  std::int64_t next_number = 0;
  for (const DriftSpan& span : history.get_spans()) {
    const auto contains_frame = [&](int number) { return span.first_number <= number && number <= span.last_number; };
    REQUIRE(span.first_number == next_number);
    REQUIRE(span.x.max == (contains_frame(777) ? 40 : 1));
    REQUIRE(span.unaligned_count == (contains_frame(55555) ? 1 : 0));
    next_number += span.frame_count;
  }
  CHECK(next_number == 100000);
}

TEST_CASE("a thumbnail is subsampled, marks invalid pixels and ignores a hot pixel", "[monitor]") {
  const Shape shape{801, 1200};
  std::vector<std::uint16_t> pixels(shape.get_pixel_count());
  for (std::size_t index = 0; index < pixels.size(); ++index) pixels[index] = index % 1200;
  pixels[0] = 65535;
  pixels[3] = 60000;
  RawFrame frame = make_raw_frame(PixelType::uint16, shape, pixels);
  frame.maximum_is_invalid = true;
  const SharedThumbnail thumbnail = make_thumbnail(frame);
  CHECK(thumbnail->image.shape == Shape{267, 400});
  const GreyLevels levels = to_grey_levels(thumbnail->image);
  CHECK(levels.high == 1197);
  CHECK(levels.bytes.substr(0, 3) == std::string("\x00\xff\x02", 3));
  CHECK(to_grey_levels(make_filled_image({2, 2}, NAN)).bytes == std::string(4, '\0'));
}

TEST_CASE("a new series resets the live view", "[monitor]") {
  const Image image = make_filled_image({2, 2}, 1);
  const RawFrame raw = make_raw_frame(PixelType::float32, image.shape, image.pixels);
  LiveView view;
  view.add_frame({1, 0}, view.make_thumbnail_if_due({1, 0}, raw),
                 {{image.shape, image.pixels}, {}, std::make_shared<ReferenceImage>(ReferenceImage{0, image})});
  CHECK(view.get_snapshot().reference);
  view.add_frame({2, 8}, view.make_thumbnail_if_due({2, 8}, raw), {{image.shape, image.pixels}});
  CHECK(!view.get_snapshot().reference);
  CHECK(view.get_snapshot().thumbnail_frame_number == 8);
  CHECK(view.get_snapshot().drift.get_spans().size() == 1);
}

}  // namespace driftd
