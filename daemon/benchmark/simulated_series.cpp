#include "daemon/benchmark/simulated_series.hpp"

#include <algorithm>

namespace driftd {

SimulatedSeries::SimulatedSeries(const SimulationOptions& options)
    : options_(options),
      microscope_(options.shape, options.seed, options.dose),
      specimen_(Specimen::make_grains(options.shape, options.seed)),
      drift_(make_random_drift(options.distinct_frame_count > 0
                                   ? std::min(options.distinct_frame_count, options.sample_count)
                                   : options.sample_count,
                               options.drift_step, options.seed)) {
  if (options.distinct_frame_count == 0) return;
  for (int exposure_index = 0; exposure_index < std::ssize(drift_); ++exposure_index)
    rendered_exposures_.push_back(render_exposure(exposure_index));
}

int SimulatedSeries::get_exposure_index(int sample_index) const {
  const int period = std::max(2 * (static_cast<int>(drift_.size()) - 1), 1);
  return std::min(sample_index % period, period - sample_index % period);
}

RawFrame SimulatedSeries::render_exposure(int exposure_index) const {
  return microscope_.acquire_frame(specimen_.render_view(options_.shape, drift_[exposure_index]),
                                   options_.dark_count + options_.flat_count + exposure_index);
}

Frame SimulatedSeries::make_frame(int frame_number) const {
  if (frame_number < options_.dark_count)
    return {.raw = microscope_.acquire_dark_frame(frame_number), .number = frame_number, .kind = FrameKind::dark};
  const int sample_index = frame_number - options_.dark_count - options_.flat_count;
  if (sample_index < 0)
    return {.raw = microscope_.acquire_flat_frame(frame_number), .number = frame_number, .kind = FrameKind::flat};
  const int exposure_index = get_exposure_index(sample_index);
  const Point shift = drift_[exposure_index].get_shift_at(get_centre(options_.shape));
  return {.raw = rendered_exposures_.empty() ? render_exposure(exposure_index) : rendered_exposures_[exposure_index],
          .number = frame_number,
          .metadata = {{"true_shift_x", shift.x}, {"true_shift_y", shift.y}}};
}

std::optional<Event> SimulatedSeries::generate_next_event() {
  const int frame_count = options_.dark_count + options_.flat_count + options_.sample_count;
  if (next_frame_number_ > frame_count) return std::nullopt;
  const int frame_number = next_frame_number_++;
  if (frame_number < 0) return make_series_start();
  if (frame_number == frame_count) return SeriesEnd{};
  return make_frame(frame_number);
}

}  // namespace driftd
