#include "daemon/benchmark/simulated_series.hpp"

#include "tests/daemon/stream/samples.hpp"

namespace driftd {
namespace {

TEST_CASE("a simulated series yields darks, flats and sample frames that match the true drift", "[benchmark]") {
  SimulatedSeries series({.shape = {32, 48},
                          .sample_count = 5,
                          .dark_count = 1,
                          .flat_count = 2,
                          .drift_step = 2,
                          .distinct_frame_count = 3});
  std::string outline;
  std::vector<RawFrame> samples;
  while (const auto event = series.generate_next_event()) {
    append_to_trace(outline, *event);
    const auto* frame = std::get_if<Frame>(&*event);
    if (frame && frame->kind == FrameKind::sample) samples.push_back(frame->raw);
  }
  REQUIRE(outline == "[d0 f1 f2 3 4 5 6 7]");
  CHECK(series.get_true_drift(0) == AffineTransform{});
  CHECK((series.get_true_drift(3) == series.get_true_drift(1) && has_same_pixels(samples[3], samples[1])));
  CHECK((series.get_true_drift(2) != series.get_true_drift(1) && !has_same_pixels(samples[2], samples[1])));
}

}  // namespace
}  // namespace driftd
