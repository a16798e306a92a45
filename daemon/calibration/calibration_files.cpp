#include "daemon/calibration/calibration_files.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <ranges>
#include <set>
#include <stdexcept>
#include <utility>

#include "daemon/calibration/run_check.hpp"
#include "daemon/calibration/run_reducer.hpp"
#include "daemon/readers/scan.hpp"
#include "daemon/system/log.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

constexpr std::size_t max_indexed_flat_bytes = std::size_t{2} << 30;
constexpr std::size_t max_rejected_run_count = 8;

// The selected frames of a file, grouped into runs of consecutive frame numbers.
struct FrameSelection {
  DatasetUrl url;
  Scan scan;
  std::vector<std::vector<ScanEntry>> runs;
};

FrameSelection select_frames(const DatasetUrl& url, FrameKind kind) {
  FrameSelection selection{url, open_scan(url)};
  std::vector<ScanEntry> entries = selection.scan.get_entries_of_kind(kind);
  if (entries.empty() && selection.scan.is_labelled && url.dataset.empty()) {
    const auto count_frames = [&](FrameKind counted_kind) {
      return selection.scan.get_entries_of_kind(counted_kind).size();
    };
    throw std::runtime_error(
        std::format("{} contains {} darks, {} flats and {} sample frames; to use frames of another "
                    "kind, name their dataset, as in FILE::/path",
                    url.to_string(), count_frames(FrameKind::dark), count_frames(FrameKind::flat),
                    count_frames(FrameKind::sample)));
  }
  if (entries.empty()) entries = selection.scan.entries;
  for (const ScanEntry& entry : entries) {
    if (selection.runs.empty() || entry.number != selection.runs.back().back().number + url.slice.step)
      selection.runs.emplace_back();
    selection.runs.back().push_back(entry);
  }
  return selection;
}

void add_run_to_reducer(RunReducer& reducer, const FrameSelection& selection, const std::vector<ScanEntry>& run) {
  try {
    selection.scan.for_each_frame(run, [&](const Frame& frame) { reducer.add_frame(frame); });
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(std::format("{}: {}", selection.url.to_string(), error.what()));
  }
}

void for_each_run(const std::vector<DatasetUrl>& urls, FrameKind kind,
                  const std::function<void(const FrameSelection&, const std::vector<ScanEntry>&)>& callback) {
  for (const DatasetUrl& url : urls) {
    const FrameSelection selection = select_frames(url, kind);
    for (const auto& run : selection.runs) callback(selection, run);
  }
}

CalibrationImage reduce_file_run(RunReducer reducer, const FrameSelection& selection,
                                 const std::vector<ScanEntry>& run) {
  add_run_to_reducer(reducer, selection, run);
  CalibrationImage calibration_image = reducer.compute_result();
  calibration_image.number_ranges.clear();
  calibration_image.source =
      std::format("{}, frames {} to {}", selection.url.to_string(), run.front().number, run.back().number);
  return calibration_image;
}

// `excluded_runs` are indices in the order of for_each_run.
CalibrationImage reduce_files(const std::vector<DatasetUrl>& urls, RunReducer reducer, FrameKind kind,
                              const std::set<std::size_t>& excluded_runs = {}) {
  std::size_t run_index = 0;
  for_each_run(urls, kind, [&](const FrameSelection& selection, const std::vector<ScanEntry>& run) {
    if (!excluded_runs.contains(run_index++)) add_run_to_reducer(reducer, selection, run);
  });
  CalibrationImage calibration_image = reducer.compute_result();
  calibration_image.source =
      join_values(urls | std::views::transform(&DatasetUrl::to_string) | std::ranges::to<std::vector>(), ", ");
  calibration_image.number_ranges.clear();
  return calibration_image;
}

class CalibrationLoader {
 public:
  explicit CalibrationLoader(const CorrectionSettings& settings) : settings_(settings) {}

  void load_image(CalibrationRole role) {
    if (settings_.get_urls(role).empty()) return;
    const FrameKind kind = role == CalibrationRole::flat   ? FrameKind::flat
                           : role == CalibrationRole::mask ? FrameKind::sample
                                                           : FrameKind::dark;
    const std::set<std::size_t> excluded_runs =
        role == CalibrationRole::mask ? std::set<std::size_t>{} : reject_runs(role, kind);
    if (role == CalibrationRole::flat && settings_.flats != FlatMode::pooled) {
      load_indexed_flats(excluded_runs);
      return;
    }
    set.get_image(role) =
        validate_image(reduce_files(settings_.get_urls(role), make_reducer(role), kind, excluded_runs));
  }

  CalibrationSet set;

 private:
  RunReducer make_reducer(CalibrationRole role) const {
    return {role, settings_.get_reduction(role), settings_.options.zinger_threshold};
  }

  const CalibrationImage* get_flat_dark() const { return (set.flat_dark ? set.flat_dark : set.dark).get(); }

  // Compares each run with the brightest flat or the darkest dark. Returns the indices of those that fail, unless all
  // do: validate_image then reports the error.
  std::set<std::size_t> reject_runs(CalibrationRole role, FrameKind kind) {
    const std::vector<DatasetUrl>& urls = settings_.get_urls(role);
    std::size_t run_count = 0;
    for_each_run(urls, kind, [&](const auto& /*selection*/, const auto& /*run*/) { ++run_count; });
    if (run_count == 1) return {};
    const auto for_each_mean = [&](const std::function<void(CalibrationImage)>& callback) {
      for_each_run(urls, kind, [&](const FrameSelection& selection, const std::vector<ScanEntry>& run) {
        callback(reduce_file_run({role, Reduction::mean}, selection, run));
      });
    };
    const bool is_flat = role == CalibrationRole::flat;
    CalibrationImage best;
    double best_score = -std::numeric_limits<double>::infinity();
    for_each_mean([&](CalibrationImage run) {
      const double score = compute_mean_level(*run.image) * (is_flat ? 1 : -1);
      if (score > best_score) std::tie(best, best_score) = std::pair(std::move(run), score);
    });
    if (is_flat && check_run(best, get_flat_dark(), nullptr) != RunStatus::accepted) return {};

    std::set<std::size_t> indices;
    std::size_t run_index = 0;
    for_each_mean([&](CalibrationImage run) {
      run.status = is_flat ? check_run(run, get_flat_dark(), &best) : check_run(run, &best, nullptr);
      if (run.status != RunStatus::accepted) {
        indices.insert(run_index);
        report_rejected_run(std::move(run));
      }
      ++run_index;
    });
    return indices;
  }

  void report_rejected_run(CalibrationImage run) {
    log_warning("{}", describe_unused_run(run));
    if (set.rejected_runs.size() < max_rejected_run_count)
      set.rejected_runs.push_back(std::make_shared<const CalibrationImage>(std::move(run)));
  }

  void load_indexed_flats(const std::set<std::size_t>& excluded_runs) {
    std::vector<IndexedFlat> indexed_flats;
    for_each_run(settings_.flat, FrameKind::flat, [&](const FrameSelection& selection, const auto& run) {
      const bool is_excluded = excluded_runs.contains(indexed_flats.size());
      IndexedFlat& indexed_flat = indexed_flats.emplace_back(
          (static_cast<double>(run.front().number) + static_cast<double>(run.back().number)) / 2);
      if (is_excluded) return;
      indexed_flat.flat = validate_image(reduce_file_run(make_reducer(CalibrationRole::flat), selection, run));
      if (indexed_flats.size() * shape_->get_pixel_count() * sizeof(float) > max_indexed_flat_bytes) {
        throw std::runtime_error("the runs of flats exceed the limit of 2 GiB; select fewer with a slice");
      }
    });
    apply_flat_frames(indexed_flats);
    std::erase_if(indexed_flats, [](const IndexedFlat& indexed_flat) { return !indexed_flat.flat; });
    set.flat = indexed_flats.front().flat;
    set.indexed_flats = std::make_shared<const std::vector<IndexedFlat>>(std::move(indexed_flats));
  }

  void apply_flat_frames(std::vector<IndexedFlat>& indexed_flats) const {
    const std::vector<int>& frame_numbers = settings_.flat_frames;
    if (frame_numbers.size() == indexed_flats.size()) {
      for (std::size_t index = 0; index < indexed_flats.size(); ++index)
        indexed_flats[index].frame_number = frame_numbers[index];
    }
    const bool is_increasing = std::ranges::adjacent_find(indexed_flats, std::greater_equal{},
                                                          &IndexedFlat::frame_number) == indexed_flats.end();
    if (is_increasing &&
        (frame_numbers.size() == indexed_flats.size() || (frame_numbers.empty() && settings_.flat.size() == 1)))
      return;
    throw std::runtime_error(std::format(
        "there are {} runs of flats; correction.flat_frames must give a frame number for each, in ascending order",
        indexed_flats.size()));
  }

  SharedCalibrationImage validate_image(CalibrationImage calibration_image) {
    const Image& image = *calibration_image.image;
    if (shape_ && image.shape != *shape_) {
      throw std::runtime_error(std::format("the {} in {} is {} x {} pixels, but the {} is {} x {}",
                                           get_enum_name(calibration_image.role), calibration_image.source,
                                           image.shape.row_count, image.shape.column_count, get_enum_name(first_role_),
                                           shape_->row_count, shape_->column_count));
    }
    if (!std::exchange(shape_, image.shape)) first_role_ = calibration_image.role;
    if (calibration_image.role == CalibrationRole::flat) {
      validate_illumination(calibration_image);
      resolve_scaling_field(calibration_image, &AcquisitionMetadata::exposure_s, settings_.scale_by_exposure,
                            "exposure");
      resolve_scaling_field(calibration_image, &AcquisitionMetadata::monitor, settings_.scale_by_monitor, "monitor");
    }
    if (calibration_image.role == CalibrationRole::mask && std::ranges::count(image.pixels, 0.0F) == 0) {
      throw std::runtime_error(std::format("{} masks every pixel; zero marks a valid one", calibration_image.source));
    }
    return std::make_shared<const CalibrationImage>(std::move(calibration_image));
  }

  void validate_illumination(const CalibrationImage& flat) const {
    if (check_run(flat, get_flat_dark(), nullptr) == RunStatus::accepted) return;
    throw std::runtime_error(std::format("{} has no beam: no area of it is brighter than {} beyond noise", flat.source,
                                         get_flat_dark() != nullptr ? "the dark" : "zero"));
  }

  void resolve_scaling_field(CalibrationImage& flat, std::optional<double> AcquisitionMetadata::* field,
                             bool is_required, std::string_view name) const {
    if (settings_.flat_acquisition.*field) flat.acquisition.*field = settings_.flat_acquisition.*field;
    if (!is_required || (flat.acquisition.*field).value_or(0) > 0) return;
    throw std::runtime_error(
        std::format("{} does not record the flat's {}; set correction.flat_{}", flat.source, name, name));
  }

  const CorrectionSettings& settings_;
  std::optional<Shape> shape_;
  CalibrationRole first_role_ = CalibrationRole::dark;
};

}  // namespace

CalibrationSet load_calibration(const CorrectionSettings& settings, const ConfigSection* correction) {
  CalibrationLoader loader(settings);
  for (const CalibrationRole role :
       {CalibrationRole::dark, CalibrationRole::flat_dark, CalibrationRole::flat, CalibrationRole::mask}) {
    if (correction != nullptr) {
      correction->run_with_key_context(get_enum_name(role), [&] { loader.load_image(role); });
    } else {
      loader.load_image(role);
    }
  }
  loader.set.update_calibration();
  return loader.set;
}

SharedImage load_reference(const DatasetUrl& url) {
  SharedImage image = reduce_files({url}, {CalibrationRole::dark, Reduction::mean}, FrameKind::sample).image;
  auto valid_pixels = image->pixels | std::views::filter([](float pixel) { return std::isfinite(pixel); });
  if (std::ranges::adjacent_find(valid_pixels, std::not_equal_to()) == valid_pixels.end()) {
    throw std::runtime_error("the image is blank: no two of its valid pixels differ");
  }
  return image;
}

SharedImage load_mask(const DatasetUrl& url) {
  return reduce_files({url}, {CalibrationRole::mask, Reduction::mean}, FrameKind::sample).image;
}

}  // namespace driftd
