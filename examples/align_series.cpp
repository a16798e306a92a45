// Aligns four frames of drifting spots with the pipeline library.
#include <cmath>
#include <pipeline/execution/pipeline.hpp>
#include <print>
#include <random>

namespace {

constexpr driftd::Shape frame_shape{128, 160};

driftd::RawFrame render_spots(float shift_x, float shift_y) {
  driftd::Image image = driftd::make_filled_image(frame_shape, 100);
  std::minstd_rand random(1);
  for (int spot = 0; spot < 100; ++spot) {
    const float centre_x = random() % frame_shape.column_count + shift_x;
    const float centre_y = random() % frame_shape.row_count + shift_y;
    for (int y = 0; y < frame_shape.row_count; ++y) {
      for (int x = 0; x < frame_shape.column_count; ++x) {
        image.at(y, x) += 50 * std::exp(-std::pow(std::hypot(x - centre_x, y - centre_y) / 3, 2));
      }
    }
  }
  return driftd::make_raw_frame(driftd::PixelType::float32, frame_shape, std::move(image.pixels));
}

}  // namespace

int main() {
  driftd::Pipeline pipeline({.device = driftd::select_device("auto")});
  driftd::SeriesSession session = pipeline.open_series({}, {frame_shape, driftd::PixelType::float32});
  for (int number = 0; number < 4; ++number) {
    session.submit_frame({.raw = render_spots(1.5F * number, 0.5F * number), .id = {number}});
    const driftd::FrameResult result = session.receive_result().value();  // result.frame has the corrected pixels
    std::println("frame {}: {}, shift {:.1f}, {:.1f}", result.id.number, get_enum_name(result.registration.status),
                 result.registration.shift.x, result.registration.shift.y);
  }
  const driftd::SeriesResult series = session.finish_series().get();
  std::println("{} of {} frames aligned", series.aligned_frame_count, series.frame_count);
}
