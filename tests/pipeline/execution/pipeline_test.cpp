#include <atomic>
#include <numeric>

#include "pipeline/execution/warm_up.hpp"
#include "pipeline/simulation/microscope.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/pipeline_options.hpp"
#include "tests/support/wait_until.hpp"

namespace driftd {
namespace {

constexpr Shape ramp_shape{7, 9};

SeriesSession open_ramp_series(Pipeline& pipeline, Shape shape = ramp_shape, RegistrationCallback on_registered = {}) {
  return pipeline.open_series({.registration = {.model = MotionModel::none}}, {shape, PixelType::int32},
                              std::move(on_registered));
}

// The pixels count up from `number`.
FrameInput make_ramp_input(int number, Shape shape = ramp_shape) {
  std::vector<std::int32_t> pixels(shape.get_pixel_count());
  std::ranges::iota(pixels, number);
  return {.raw = make_raw_frame(PixelType::int32, shape, pixels), .id = {number}};
}

// The number of each frame; -1 if its pixels are not the ramp of that number.
std::vector<int> read_ramp_numbers(const std::vector<FrameResult>& results) {
  std::vector<int> numbers;
  for (const FrameResult& result : results) {
    const int number = static_cast<int>(result.id.number);
    const Image expected = to_image(make_ramp_input(number, result.frame.shape).raw);
    numbers.push_back(std::ranges::equal(result.frame.pixels, expected.pixels) ? number : -1);
  }
  return numbers;
}

// Does not retain the results.
std::vector<int> receive_ramp_numbers(SeriesSession& session) {
  std::vector<int> numbers;
  while (const auto result = session.receive_result()) numbers.append_range(read_ramp_numbers({*result}));
  return numbers;
}

std::vector<int> make_sequence(int count) {
  std::vector<int> numbers(count);
  std::ranges::iota(numbers, 0);
  return numbers;
}

}  // namespace

TEST_CASE("Callbacks and results come in the order of submission", "[execution]") {
  Pipeline pipeline(make_test_options({.batch_size = GENERATE(1, 5)}));
  std::vector<int> registered_numbers;
  SeriesSession session = open_ramp_series(pipeline, ramp_shape, [&](const FrameId& id, const auto& /*registration*/) {
    registered_numbers.push_back(static_cast<int>(id.number));
  });
  auto receiver = std::async(std::launch::async, receive_ramp_numbers, std::ref(session));
  for (int number = 0; number < 200; ++number) {
    FrameInput input = make_ramp_input(number);
    if (number % 3 == 0) input.raw = pipeline.pin_frame(input.raw);
    session.submit_frame(std::move(input));
  }
  CHECK(session.finish_series().get().frame_count == 200);
  CHECK(receiver.get() == make_sequence(200));
  CHECK(registered_numbers == make_sequence(200));
}

TEST_CASE("Series of changing shapes overlap, and their frames outlive the pipeline", "[execution]") {
  std::vector<FrameResult> results;
  {
    Pipeline pipeline(make_test_options({.upload_thread_count = 3}));
    std::vector<SeriesSession> sessions;
    for (const Shape shape : {ramp_shape, {9, 7}, {1031, 1201}, {1031, 1201}, {1, 1}, ramp_shape}) {
      SeriesSession& session = sessions.emplace_back(open_ramp_series(pipeline, shape));
      session.submit_frame(make_ramp_input(static_cast<int>(sessions.size()) - 1, shape));
      session.finish_series();
    }
    for (SeriesSession& session : sessions) {
      results.push_back(session.receive_result().value());
      CHECK_FALSE(session.receive_result());
    }
  }
  CHECK(read_ramp_numbers(results) == make_sequence(6));
}

TEST_CASE("Retained results block submit_frame, and are not overwritten", "[execution]") {
  Pipeline pipeline(make_test_options({.batch_size = 1}));
  SeriesSession session = open_ramp_series(pipeline);
  const int capacity = session.get_capacity();
  std::atomic<int> submitted_count = 0;
  auto sender = std::async(std::launch::async, [&] {
    for (; submitted_count < 5 * capacity; ++submitted_count) session.submit_frame(make_ramp_input(submitted_count));
    session.finish_series();
  });
  std::vector<FrameResult> retained;
  while (std::ssize(retained) < capacity) retained.push_back(session.receive_result().value());
  CHECK(wait_until([&] { return submitted_count >= 2 * capacity; }));
  CHECK(sender.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
  CHECK(submitted_count == 2 * capacity);
  std::vector<int> numbers = read_ramp_numbers(std::exchange(retained, {}));
  numbers.append_range(receive_ramp_numbers(session));
  sender.get();
  CHECK(numbers == make_sequence(5 * capacity));
}

TEST_CASE("A busy or blocked pipeline can be destroyed before its session", "[execution]") {
  constexpr Shape shape{301, 403};
  auto pipeline = std::make_unique<Pipeline>(make_test_options({.batch_size = 1}));
  SeriesSession session = open_ramp_series(*pipeline, shape);
  const int retained_count = GENERATE(false, true) ? session.get_capacity() : 0;
  std::vector<FrameResult> retained;
  for (int number = 0; number < retained_count + session.get_capacity(); ++number) {
    FrameInput input = make_ramp_input(number, shape);
    if (number % 2 == 0) input.raw = pipeline->pin_frame(input.raw);
    session.submit_frame(std::move(input));
    if (number < retained_count) retained.push_back(session.receive_result().value());
  }
  pipeline.reset();
  CHECK(read_ramp_numbers(retained) == make_sequence(retained_count));
  CHECK_THROWS_WITH(session.receive_result(), "the pipeline has been destroyed");
  CHECK_THROWS_WITH(session.submit_frame(make_ramp_input(0, shape)), "the pipeline has been destroyed");
}

TEST_CASE("Destroying a session discards its results and frees the pipeline", "[execution]") {
  Pipeline pipeline(make_test_options({.batch_size = 2}));
  for (int series = 0; series < 5; ++series) {
    SeriesSession session = open_ramp_series(pipeline);
    CHECK_THROWS_AS(open_ramp_series(pipeline), std::logic_error);
    for (int number = 0; number < session.get_capacity(); ++number) session.submit_frame(make_ramp_input(100));
  }
  SeriesSession session = open_ramp_series(pipeline);
  session.submit_frame(make_ramp_input(0));
  session.finish_series();
  CHECK(receive_ramp_numbers(session) == make_sequence(1));
  CHECK_THROWS_AS(session.submit_frame(make_ramp_input(1)), std::logic_error);
  CHECK_THROWS_AS(session.finish_series(), std::logic_error);
}

TEST_CASE("After a failure, blocked and later calls throw its cause", "[execution]") {
  const bool is_callback_failure = GENERATE(false, true);
  Pipeline pipeline(make_test_options({.batch_size = 1}));
  SeriesSession session = open_ramp_series(pipeline, ramp_shape, [&](const FrameId& id, const auto& /*registration*/) {
    if (is_callback_failure && id.number == 1) throw std::runtime_error("write error");
  });
  auto sender = std::async(std::launch::async, [&] {
    for (int number = 0; number < 100; ++number) session.submit_frame(make_ramp_input(number));
  });
  if (!is_callback_failure) {
    CHECK(sender.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
    pipeline.cancel(std::make_exception_ptr(std::runtime_error("write error")));
  }
  CHECK_THROWS_WITH(sender.get(), "write error");
  CHECK_THROWS_WITH(session.receive_result(), "write error");
  CHECK_THROWS_WITH(session.finish_series().get(), "write error");
  CHECK_THROWS_WITH(open_ramp_series(pipeline), "write error");
}

TEST_CASE("An invalid argument is refused and changes nothing", "[execution]") {
  CHECK_THROWS_WITH(Pipeline({.device = {.index = 99}}), ContainsSubstring("device.index is 99"));
  Pipeline pipeline(make_test_options());
  CHECK_THROWS_AS(pipeline.open_series({.correction = {.binning = {0, 0}}}, {ramp_shape}), std::invalid_argument);
  CHECK_THROWS_AS(pipeline.pin_frame({}), std::invalid_argument);
  SeriesSession session = open_ramp_series(pipeline);
  CHECK_THROWS_WITH(session.set_calibration({.dark = std::make_shared<const Image>(make_filled_image({9, 7}, 1))}),
                    "the dark is 9 x 7 pixels, but the frame is 7 x 9");
  const RawFrame raw = make_ramp_input(5).raw;
  const std::vector<std::pair<FrameInput, std::string>> cases{
      {{.raw = {PixelType::int32, ramp_shape}}, "raw.bytes has 0 bytes"},
      {make_ramp_input(5, {9, 7}), "raw is 9 x 7 of int32, but the series was opened for 7 x 9 of int32"},
      {{.raw = raw, .gain = NAN}, "gain is nan"},
      {{.raw = raw, .gain = INFINITY}, "gain is inf"},
      {{.raw = raw, .preset = PresetRegistration{.status = RegistrationStatus{99}}}, "preset.status is 99"},
      {{.raw = raw, .later_flat_weight = 2}, "later_flat_weight is 2"},
      {{.raw = raw, .preset = PresetRegistration{AffineTransform::make_translation({INFINITY, 0})}},
       "preset.transform"}};
  for (const auto& [input, expected_message] : cases) {
    CHECK_THROWS_WITH(session.submit_frame(input), ContainsSubstring(expected_message));
  }
  session.submit_frame(make_ramp_input(0));
  session.finish_series();
  CHECK(receive_ramp_numbers(session) == make_sequence(1));
}

TEST_CASE("A calibration applies from the next frame, and only to its session", "[execution]") {
  Pipeline pipeline(make_test_options());
  std::vector<float> first_pixels;
  for (int series = 0; series < 2; ++series) {
    SeriesSession session = open_ramp_series(pipeline);
    session.submit_frame(make_ramp_input(10));
    session.set_calibration({.dark = std::make_shared<const Image>(make_filled_image(ramp_shape, 4))});
    session.submit_frame(make_ramp_input(10));
    session.finish_series();
    while (const auto result = session.receive_result()) first_pixels.push_back(result->frame.pixels[0]);
  }
  CHECK(first_pixels == std::vector<float>{10, 6, 10, 6});
}

TEST_CASE("Each series has its own reference, which finish_series returns with the counts", "[execution]") {
  constexpr Shape shape{97, 131};
  const Microscope microscope(shape, 1);
  const Specimen specimen = Specimen::make_grains(shape, 1);
  const Calibration calibration{std::make_shared<const Image>(microscope.get_dark()),
                                std::make_shared<const Image>(microscope.get_flat())};
  Pipeline pipeline(make_test_options());
  for (const double start : {0, 5}) {
    SeriesSession session = pipeline.open_series({}, {shape, PixelType::uint16});
    session.set_calibration(calibration);
    for (const double x : {start, start + 2}) {
      const Image view = specimen.render_view(shape, AffineTransform::make_translation({x, 0}));
      session.submit_frame({.raw = microscope.acquire_frame(view, static_cast<std::uint64_t>(x))});
    }
    session.submit_frame({.raw = microscope.acquire_flat_frame(99)});
    const SeriesResult series = session.finish_series().get();
    CHECK(series.frame_count == 3);
    CHECK(series.aligned_frame_count == 2);
    REQUIRE(series.reference);
    CHECK(session.receive_result()->new_reference == series.reference);
    CHECK(session.receive_result()->registration.shift.x == Approx(2).margin(0.05));
  }
}

TEST_CASE("Tiny frames pass through registration unchanged", "[execution]") {
  Pipeline pipeline(make_test_options());
  for (const Shape shape : {Shape{1, 1}, {2, 640}, {640, 1}, {37, 5}, {9, 9}, {17, 700}}) {
    CAPTURE(shape.row_count, shape.column_count);
    const RawFrame raw = Microscope(shape, 1).acquire_frame(Specimen::make_grains(shape, 1).render_view(shape, {}), 0);
    SeriesSession session = pipeline.open_series({}, raw.get_format());
    for (int index = 0; index < 3; ++index) session.submit_frame({.raw = raw});
    for (int index = 0; index < 3; ++index) {
      const FrameResult result = session.receive_result().value();
      CHECK(compute_rms_distance(result.registration.transform, {}, shape) < 0.01);
      CHECK(std::ranges::equal(result.frame.pixels, to_image(raw).pixels,
                               [](float actual, float expected) { return std::abs(actual - expected) < 5; }));
    }
  }
}

TEST_CASE("The warm-up launches the kernels that only difficult frames need", "[execution]") {
  PipelineOptions options = make_test_options();
  options.enable_profiling = true;
  Pipeline pipeline(options);
  warm_up_kernels(pipeline);
  const auto stage_seconds = pipeline.take_stage_seconds();
  for (const char* stage : {"find_consensus", "select_peaks", "add_to_mean", "fit_layers", "fft"}) {
    CAPTURE(stage);
    CHECK(stage_seconds.contains(stage));
  }
  CHECK(stage_seconds.at("fft") > 0);
  CHECK(stage_seconds.at("fft") < 600);
}

}  // namespace driftd
