#include "daemon/writer/provenance.hpp"

#include <format>

#include "daemon/system/version.hpp"

namespace driftd {

std::string format_iso_time(std::chrono::system_clock::time_point time) {
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(time));
}

std::optional<PixelSize> get_binned_pixel_size(const SeriesInfo& info, const Frame& frame) {
  const AcquisitionMetadata& acquisition = frame.acquisition.pixel_width_m ? frame.acquisition : info.start.acquisition;
  if (!acquisition.pixel_width_m) return std::nullopt;
  const Shape binning = info.options.correction.binning;
  return PixelSize{*acquisition.pixel_width_m * binning.column_count,
                   acquisition.pixel_height_m.value_or(*acquisition.pixel_width_m) * binning.row_count};
}

Hdf5Value make_region_value(const Region& region) {
  return std::vector<std::int64_t>{region.row, region.column, region.shape.row_count, region.shape.column_count};
}

Provenance::Provenance(const SeriesInfo& info)
    : info_(info), start_time_(format_iso_time(std::chrono::system_clock::now())), settings_{{info.settings_yaml, 0}} {}

void Provenance::add_first_frame(const Frame& frame) { first_frame_ = frame; }

void Provenance::add_settings(std::string settings, std::int64_t first_row) {
  if (settings == settings_.back().first) return;
  settings_.emplace_back(std::move(settings), first_row);
}

void Provenance::add_to_master(MasterContents& contents) const {
  if (!info_.start.name.empty()) contents.add_value("/entry/title", info_.start.name);
  contents.add_value("/entry/start_time", start_time_);

  add_detector_group(contents);
  add_process_group(contents);
}

void Provenance::add_detector_group(MasterContents& contents) const {
  contents.add_group("/entry/instrument", "NXinstrument");
  contents.add_group("/entry/instrument/detector", "NXdetector");
  const auto add_if_present = [&](const std::string& name, const std::optional<double>& value, const char* units) {
    if (value) contents.add_value("/entry/instrument/detector/" + name, *value, {{"units", units}});
  };
  add_if_present("count_time", info_.start.acquisition.exposure_s, "s");
  if (const auto size = get_binned_pixel_size(info_, first_frame_.value_or(Frame{}))) {
    add_if_present("x_pixel_size", size->width_m, "m");
    add_if_present("y_pixel_size", size->height_m, "m");
  }
  if (const auto energy = info_.start.acquisition.energy_ev) {
    contents.add_group("/entry/instrument/beam", "NXbeam");
    contents.add_value("/entry/instrument/beam/incident_energy", *energy, {{"units", "eV"}});
  }
}

void Provenance::add_process_group(MasterContents& contents) const {
  contents.add_group("/entry/process", "NXprocess");
  contents.add_value("/entry/process/program", "driftd");
  contents.add_value("/entry/process/version", std::string(get_version()));
  contents.add_value("/entry/process/device", info_.device_name);
  const CorrectionOptions& correction = info_.options.correction;
  if (first_frame_) {
    const Region full_frame{0, 0, first_frame_->raw.shape};
    contents.add_value("/entry/process/detector_shape",
                       std::vector<std::int64_t>{full_frame.shape.row_count, full_frame.shape.column_count});
    contents.add_value("/entry/process/roi", make_region_value(correction.roi.value_or(full_frame)));
  }
  contents.add_value("/entry/process/binning",
                     std::vector<std::int64_t>{correction.binning.row_count, correction.binning.column_count});
  contents.add_value("/entry/process/margin", std::int64_t{info_.options.resample.margin});
  for (std::size_t index = 0; index < settings_.size(); ++index) {
    const std::string note_path = "/entry/process/settings" + (index == 0 ? "" : std::format("_{}", index + 1));
    contents.add_group(note_path, "NXnote", {{"first_row", settings_[index].second}});
    contents.add_value(note_path + "/type", "application/yaml");
    contents.add_value(note_path + "/data", settings_[index].first);
  }
}

}  // namespace driftd
