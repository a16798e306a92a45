// Feeds a saved scan to the same processor as a live stream.
#pragma once

#include <functional>

#include "daemon/offline/stored_transforms.hpp"
#include "daemon/processing/series_processor.hpp"
#include "daemon/readers/scan.hpp"

namespace driftd {

// The input of one series.
struct ScanInput {
  std::string name;
  Scan scan;
  std::optional<DatasetUrl> unsliced_url;  // the source of the scan's embedded darks and flats
};

// Calls `callback` once per URL, or once in total if every URL is a single-image file.
void for_each_scan(const std::vector<DatasetUrl>& urls, const std::function<void(const ScanInput&)>& callback);

class SavedScan {
 public:
  // Uses the scan's embedded darks and flats unless `root` specifies others. Throws SettingsError.
  SavedScan(const ScanInput& input, ConfigSection root, const std::optional<StoredTransforms>& transforms);

  const std::shared_ptr<const Settings>& get_settings() const { return settings_; }
  std::size_t get_sample_count() const { return samples_.size(); }

  // `on_sample` receives the number of sample frames pushed so far.
  void push_frames(SeriesProcessor& processor, const std::function<void(std::size_t)>& on_sample) const;

 private:
  // Returns the URL from which to load the scan's frames of `kind`; nullopt if they are unused or pushed in scan order.
  std::optional<DatasetUrl> plan_embedded_calibration(ConfigSection& correction, FrameKind kind);
  void validate_pushed_shape(const ScanEntry& entry) const;
  void apply_recorded_images(SeriesProcessor& processor, const ScanEntry& sample, const ScanEntry* previous) const;
  bool is_entry_pushed(const ScanEntry& entry) const;
  std::optional<PresetRegistration> find_preset(std::size_t sample_index) const;

  const ScanInput& input_;
  const std::optional<StoredTransforms>& transforms_;
  std::vector<ScanEntry> entries_;  // in processing order
  std::vector<ScanEntry> samples_;
  std::vector<FrameKind> pushed_kinds_{FrameKind::sample};  // pushed to the processor in scan order
  std::vector<CalibrationRole> recorded_roles_;             // taken from Scan::recorded_images, frame by frame
  bool is_matched_by_energy_ = false;
  std::shared_ptr<const Settings> settings_;
};

}  // namespace driftd
