#include "daemon/offline/saved_scan.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <stdexcept>

#include "daemon/events/rotation_detector.hpp"
#include "daemon/offline/energy_scan.hpp"
#include "daemon/readers/file_pattern.hpp"

namespace driftd {
namespace {

std::string derive_scan_name(const std::filesystem::path& file) {
  const std::filesystem::path named_path = file.has_filename() ? file : file.parent_path();
  const std::string stem = named_path.stem().string();
  std::string name = stem.substr(0, stem.find_first_of("*?["));
  return name.empty() ? named_path.parent_path().filename().string() : name;
}

}  // namespace

void for_each_scan(const std::vector<DatasetUrl>& urls, const std::function<void(const ScanInput&)>& callback) {
  std::vector<std::filesystem::path> single_images;
  for (const DatasetUrl& url : urls) {
    // Open every URL now, so that a typo in the last one fails before hours of processing.
    const bool is_whole_file = url.slice == Slice{} && url.dataset == urls.front().dataset;
    if (open_scan(url).entries.size() == 1 && is_whole_file && is_regular_file(url.file))
      single_images.push_back(url.file);
  }
  if (urls.size() > 1 && single_images.size() == urls.size()) {
    // Shell globs sort lexicographically: 10 before 9.
    if (is_numbered_sequence(single_images)) sort_in_natural_order(single_images);
    callback({derive_scan_name(single_images.front()), open_files(single_images, urls.front().dataset)});
    return;
  }
  for (const DatasetUrl& url : urls) {
    callback({derive_scan_name(url.file), open_scan(url), DatasetUrl{url.file, url.dataset}});
  }
}

SavedScan::SavedScan(const ScanInput& input, ConfigSection root, const std::optional<StoredTransforms>& transforms)
    : input_(input),
      transforms_(transforms),
      entries_(input.scan.entries),
      samples_(input.scan.get_entries_of_kind(FrameKind::sample)) {
  if (samples_.empty()) throw std::runtime_error(input.name + " has darks or flats only, and no sample frame");
  if (transforms) transforms->validate_input(samples_.size(), input.scan.read_entry(samples_.front()).raw.shape);
  ConfigSection& correction = root.get_section("correction");
  CalibrationDefaults defaults;
  const auto add_default = [&](CalibrationRole role, const std::optional<DatasetUrl>& url) {
    if (url) defaults.urls.emplace(role, *url);
  };
  add_default(CalibrationRole::dark, plan_embedded_calibration(correction, FrameKind::dark));
  add_default(CalibrationRole::flat, plan_embedded_calibration(correction, FrameKind::flat));
  add_default(CalibrationRole::mask, input.scan.mask);
  for (const std::string& name : input.scan.recorded_images | std::views::keys) {
    if (!correction.has_key(name)) recorded_roles_.push_back(parse_enum_name<CalibrationRole>(name).value());
  }
  if (input.scan.predates_automatic_scaling) defaults.scale_by = "none";
  Settings settings = read_settings(std::move(root), SettingsMode::offline, defaults);
  if (is_matched_by_energy_) settings.correction.max_store_bytes = 0;  // each flat is pushed again when it is needed
  settings_ = std::make_shared<const Settings>(std::move(settings));
}

std::optional<DatasetUrl> SavedScan::plan_embedded_calibration(ConfigSection& correction, FrameKind kind) {
  if (correction.has_key(get_enum_name(kind)) || !input_.scan.is_labelled || input_.scan.is_reprocessing)
    return std::nullopt;
  const std::vector<ScanEntry> embedded_entries = input_.unsliced_url
                                                      ? open_scan(*input_.unsliced_url).get_entries_of_kind(kind)
                                                      : input_.scan.get_entries_of_kind(kind);
  const bool is_matched_by_energy =
      kind == FrameKind::flat && !correction.has_key("flats") && is_energy_scan(embedded_entries);
  if (is_matched_by_energy) entries_ = interleave_flats_by_energy(entries_, embedded_entries);
  is_matched_by_energy_ |= is_matched_by_energy;
  if (is_matched_by_energy || !input_.unsliced_url ||
      correction.get_enum("flats", FlatMode::pooled) == FlatMode::latest) {
    if (!embedded_entries.empty()) validate_pushed_shape(embedded_entries.front());
    pushed_kinds_.push_back(kind);
    return std::nullopt;
  }
  return embedded_entries.empty() ? std::nullopt : input_.unsliced_url;
}

// A pushed dark or flat of another shape would not be applied, as in a stream; in a file that is an error.
void SavedScan::validate_pushed_shape(const ScanEntry& entry) const {
  const Shape shape = input_.scan.read_entry(entry).raw.shape;
  const Shape sample_shape = input_.scan.read_entry(samples_.front()).raw.shape;
  if (shape == sample_shape) return;
  throw std::runtime_error(std::format("{}: the {} is {} pixels, but the frame is {}", input_.name,
                                       get_enum_name(entry.kind), to_string(shape), to_string(sample_shape)));
}

// The original run has checked and selected these images, so they bypass both steps.
void SavedScan::apply_recorded_images(SeriesProcessor& processor, const ScanEntry& sample,
                                      const ScanEntry* previous) const {
  for (const CalibrationRole role : recorded_roles_) {
    const RecordedImages& images = input_.scan.recorded_images.at(std::string(get_enum_name(role)));
    const std::int64_t row = images.rows.at(sample.index);
    if (previous != nullptr && row == images.rows.at(previous->index)) continue;
    if (row < 0) {
      processor.set_file_image(role, nullptr);
      continue;
    }
    const Frame frame = images.read(row);
    processor.set_file_image(role, std::make_shared<const CalibrationImage>(CalibrationImage{
                                       .role = role,
                                       .image = std::make_shared<const Image>(to_image(frame.raw)),
                                       .source = std::format("{}, {} {}", input_.name, get_enum_name(role), row),
                                       .acquisition = {.exposure_s = frame.acquisition.exposure_s,
                                                       .energy_ev = frame.acquisition.energy_ev,
                                                       .monitor = frame.acquisition.monitor}}));
  }
}

bool SavedScan::is_entry_pushed(const ScanEntry& entry) const {
  return std::ranges::count(pushed_kinds_, entry.kind) > 0;
}

std::optional<PresetRegistration> SavedScan::find_preset(std::size_t sample_index) const {
  if (!transforms_) return std::nullopt;
  return PresetRegistration{transforms_->get_transform(sample_index, settings_->correction.options),
                            transforms_->get_status(sample_index)};
}

void SavedScan::push_frames(SeriesProcessor& processor, const std::function<void(std::size_t)>& on_sample) const {
  RotationDetector rotation_detector;
  // As in a stream, the first frame counts as rotating if the second does.
  for (const ScanEntry& sample : samples_ | std::views::take(2))
    rotation_detector.observe_angle(input_.scan.read_entry(sample).acquisition.angle_deg);
  const bool uses_angles = !transforms_ && !settings_->input.series.ignores_angles;
  processor.push_event(SeriesStart{.name = input_.name});
  std::optional<FrameFormat> series_format;
  std::size_t sample_index = 0;
  std::vector<ScanEntry> pushed_entries;
  std::ranges::copy_if(entries_, std::back_inserter(pushed_entries),
                       [&](const ScanEntry& entry) { return is_entry_pushed(entry); });
  auto entry = entries_.begin();
  // Without skip markers, entries omitted between samples would be counted as missing frames.
  const auto push_skip_markers = [&] {
    for (; entry != entries_.end() && !is_entry_pushed(*entry); ++entry) {
      const bool leaves_gap = sample_index > 0 && sample_index < samples_.size() && !input_.scan.is_reprocessing;
      if (leaves_gap || entry->kind == FrameKind::skip)
        processor.push_event(Frame{.number = entry->number, .kind = FrameKind::skip});
    }
  };
  input_.scan.for_each_frame(pushed_entries, [&](Frame frame) {
    push_skip_markers();
    ++entry;
    frame.receive_time = std::chrono::system_clock::now();
    if (frame.kind != FrameKind::sample) {
      processor.push_event(std::move(frame));
      return;
    }
    const FrameFormat frame_format = frame.raw.get_format();
    if (series_format.value_or(frame_format) != frame_format) processor.push_event(SeriesStart{.name = input_.name});
    series_format = frame_format;
    apply_recorded_images(processor, samples_[sample_index], sample_index > 0 ? &samples_[sample_index - 1] : nullptr);
    if (uses_angles) rotation_detector.mark_frame(frame);
    processor.push_event(std::move(frame), find_preset(sample_index));
    on_sample(++sample_index);
  });
  push_skip_markers();
  processor.finish();
}

}  // namespace driftd
