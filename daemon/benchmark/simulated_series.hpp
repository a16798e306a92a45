// A series from the simulated microscope: darks, flats, then a drifting sample.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "daemon/events/events.hpp"
#include "pipeline/simulation/microscope.hpp"

namespace driftd {

struct SimulationOptions {
  Shape shape{512, 512};
  int sample_count = 200;  // excludes darks and flats
  int dark_count = 5;
  int flat_count = 5;
  double drift_step = 0.5;  // random-walk step in pixels per frame
  double dose = 4000;
  std::uint64_t seed = 1;
  // If not 0, the maximum number of sample frames to pre-render; they repeat alternately forwards and backwards.
  int distinct_frame_count = 0;
};

class SimulatedSeries {
 public:
  explicit SimulatedSeries(const SimulationOptions& options);

  SeriesStart make_series_start() const {
    return {.name = "simulation", .frame_count = options_.dark_count + options_.flat_count + options_.sample_count};
  }
  Frame make_frame(int frame_number) const;
  // Returns SeriesStart, the frames numbered from 0, SeriesEnd, and then std::nullopt.
  std::optional<Event> generate_next_event();

  // `sample_index` excludes darks and flats, so it equals the frame's row in the output file.
  const AffineTransform& get_true_drift(int sample_index) const { return drift_[get_exposure_index(sample_index)]; }

 private:
  int get_exposure_index(int sample_index) const;
  RawFrame render_exposure(int exposure_index) const;

  SimulationOptions options_;
  Microscope microscope_;
  Specimen specimen_;
  std::vector<AffineTransform> drift_;
  std::vector<RawFrame> rendered_exposures_;
  int next_frame_number_ = -1;
};

}  // namespace driftd
