// Metadata of a whole series: program version, times, device, detector and settings.
#pragma once

#include "daemon/writer/master_contents.hpp"
#include "daemon/writer/series_writer.hpp"

namespace driftd {

struct PixelSize {
  double width_m = 0;
  double height_m = 0;
};

// Uses the pixel size in `frame`, or else that in `info.start`; nullopt if neither has one.
std::optional<PixelSize> get_binned_pixel_size(const SeriesInfo& info, const Frame& frame);

// ISO 8601, in UTC.
std::string format_iso_time(std::chrono::system_clock::time_point time);

Hdf5Value make_region_value(const Region& region);

class Provenance {
 public:
  explicit Provenance(const SeriesInfo& info);

  void add_first_frame(const Frame& frame);
  void add_settings(std::string settings, std::int64_t first_row);

  void add_to_master(MasterContents& contents) const;

 private:
  void add_detector_group(MasterContents& contents) const;
  void add_process_group(MasterContents& contents) const;

  SeriesInfo info_;
  std::string start_time_;

  std::optional<Frame> first_frame_;
  std::vector<std::pair<std::string, std::int64_t>> settings_;  // (YAML text, first row to which it applies)
};

}  // namespace driftd
