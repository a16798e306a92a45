#include "daemon/calibration/calibrator.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <tuple>
#include <utility>

#include "daemon/calibration/acquisition_match.hpp"
#include "daemon/calibration/run_check.hpp"
#include "daemon/calibration/run_reducer.hpp"

namespace driftd {
namespace {

// `user_mask` may be null. If the shapes differ it is returned, so that the mismatch is reported.
SharedCalibrationImage merge_masks(const SharedCalibrationImage& user_mask, const SharedImage& stream_mask) {
  if (!stream_mask || (user_mask && user_mask->image->shape != stream_mask->shape)) return user_mask;
  Image image = make_filled_image(stream_mask->shape, 0);
  for (std::size_t index = 0; index < image.pixels.size(); ++index) {
    image.pixels[index] =
        static_cast<float>(stream_mask->pixels[index] != 0 || (user_mask && user_mask->image->pixels[index] != 0));
  }
  return std::make_shared<const CalibrationImage>(
      CalibrationImage{.role = CalibrationRole::mask,
                       .image = std::make_shared<const Image>(std::move(image)),
                       .source = user_mask ? "stream and " + user_mask->source : "stream"});
}

CalibrationRole get_run_role(const Frame& frame) {
  return frame.kind == FrameKind::dark ? CalibrationRole::dark : CalibrationRole::flat;
}

// Sets the flats of `set` to those on either side of `frame_number`. Returns the weight of the later one.
float select_indexed_flats(CalibrationSet& set, const std::vector<IndexedFlat>& indexed_flats, FlatMode mode,
                           double frame_number) {
  const auto later = std::ranges::upper_bound(indexed_flats, frame_number, {}, &IndexedFlat::frame_number);
  const IndexedFlat& earlier = later == indexed_flats.begin() ? indexed_flats.front() : later[-1];
  set.flat = earlier.flat;
  if (mode != FlatMode::interpolated || later == indexed_flats.begin() || later == indexed_flats.end()) return 0;
  set.later_flat = later->flat;
  return static_cast<float>((frame_number - earlier.frame_number) / (later->frame_number - earlier.frame_number));
}

auto tie_images(const CalibrationSet& set) {
  return std::tie(set.dark, set.flat, set.later_flat, set.flat_dark, set.mask);
}

}  // namespace

struct Calibrator::OpenRun {
  RunReducer reducer;
  AcquisitionMetadata first_acquisition;
  bool is_late = false;  // every frame is
};

Calibrator::Calibrator(CorrectionSettings settings, CalibrationSet file_set,
                       std::function<void(SharedCalibrationImage)> on_run)
    : settings_(std::move(settings)),
      file_set_(std::move(file_set)),
      on_run_(std::move(on_run)),
      store_(settings_.max_store_bytes),
      merged_mask_(file_set_.mask) {}

Calibrator::~Calibrator() = default;

void Calibrator::reload(CorrectionSettings settings, CalibrationSet file_set) {
  for (const CalibrationRole role : {CalibrationRole::dark, CalibrationRole::flat}) {
    if (settings.get_urls(role) != settings_.get_urls(role)) store_.remove_images(role);
  }
  settings_ = std::move(settings);
  file_set_ = std::move(file_set);
  merged_mask_ = merge_masks(file_set_.mask, start_mask_);
}

void Calibrator::start_series(const SeriesStart& start) {
  end_run();
  series_ = {.acquisition = start.acquisition};
  if (start.mask == start_mask_) return;
  start_mask_ = start.mask;
  stream_mask_ = merge_masks(nullptr, start_mask_);
  merged_mask_ = file_set_.mask ? merge_masks(file_set_.mask, start_mask_) : stream_mask_;
}

AcquisitionMetadata Calibrator::complete_acquisition(AcquisitionMetadata acquisition) const {
  for (const auto field : run_acquisition_fields) {
    if (!(acquisition.*field)) acquisition.*field = series_.acquisition.*field;
  }
  return acquisition;
}

bool Calibrator::can_join_run(const std::unique_ptr<OpenRun>& run, const Frame& frame) const {
  if (!run || run->reducer.get_role() != get_run_role(frame) || !run->reducer.has_matching_shape(frame)) return false;
  const AcquisitionMetadata& first = run->first_acquisition;
  if (!settings_.ignores_exposure && is_different(first.exposure_s, frame.acquisition.exposure_s, exposure_tolerance))
    return false;
  return frame.kind == FrameKind::dark ||
         !is_different(first.energy_ev, frame.acquisition.energy_ev, energy_jitter_tolerance);
}

void Calibrator::add_frame(const Frame& frame) {
  const std::int64_t number = frame.number.value_or(0);
  const bool is_late = series_.gap_tracker.is_in_gap(number) || series_.gap_tracker.is_just_before_first(number);
  series_.gap_tracker.add_number(number);
  // With a counter for each kind, the first frame of a run can seem late.
  if (!is_late && !can_join_run(run_, frame) && can_join_run(late_run_, frame)) {
    reduce_run(std::exchange(run_, std::move(late_run_)));
    run_->is_late = false;
  }
  std::unique_ptr<OpenRun>& run = is_late && !can_join_run(run_, frame) ? late_run_ : run_;
  if (!can_join_run(run, frame)) {
    reduce_run(std::move(run));
    const CalibrationRole role = get_run_role(frame);
    run = std::make_unique<OpenRun>(RunReducer(role, settings_.get_reduction(role), settings_.options.zinger_threshold),
                                    frame.acquisition, is_late);
  }
  run->reducer.add_frame(frame);
}

void Calibrator::end_run() {
  reduce_run(std::move(run_));
  reduce_run(std::move(late_run_));
}

void Calibrator::reduce_run(std::unique_ptr<OpenRun> run) {
  if (!run || run->reducer.get_frame_count() == 0) return;
  const auto image = std::make_shared<CalibrationImage>(run->reducer.compute_result());
  image->source =
      std::format("stream, frames {} to {}", image->number_ranges.at(0).first, image->number_ranges.back().second);
  image->is_from_stream = true;
  image->acquisition = complete_acquisition(image->acquisition);

  const Shape shape = image->image->shape;
  const auto role_index = static_cast<std::size_t>(image->role);
  const bool has_flat_dark = image->role == CalibrationRole::flat && file_set_.flat_dark;
  const SharedCalibrationImage dark = has_flat_dark ? file_set_.flat_dark : find_dark(shape, image->acquisition);
  const SharedCalibrationImage flat =
      store_.find_image(CalibrationRole::flat, shape, image->acquisition, file_set_.flat);
  const bool is_remainder = run->is_late && image->frame_count < series_.run_lengths.at(role_index);
  image->status = is_remainder ? RunStatus::late : check_run(*image, dark.get(), flat.get());
  if (image->status == RunStatus::accepted) {
    store_.add_image(image);
    series_.run_lengths.at(role_index) = image->frame_count;
  } else {
    rejected_shapes_.at(role_index) = shape;
    if (image->status == RunStatus::too_dim) unconfirmed_flat_ = flat;
    run_log_.log_warning("{}", describe_unused_run(*image));
  }
  on_run_(image);
}

SharedCalibrationImage Calibrator::find_dark(Shape shape, const AcquisitionMetadata& acquisition) const {
  return store_.find_image(CalibrationRole::dark, shape,
                           settings_.ignores_exposure ? AcquisitionMetadata{} : acquisition, file_set_.dark);
}

SharedCalibrationImage Calibrator::find_flat_dark(const CalibrationSet& set, Shape shape) {
  if (file_set_.flat_dark || !set.flat || !set.flat->acquisition.exposure_s) return file_set_.flat_dark;
  const SharedCalibrationImage dark = find_dark(shape, set.flat->acquisition);
  if (dark == set.dark) return nullptr;
  if (!stream_flat_dark_ || stream_flat_dark_->image != dark->image) {
    CalibrationImage flat_dark = *dark;
    flat_dark.role = CalibrationRole::flat_dark;
    stream_flat_dark_ = std::make_shared<const CalibrationImage>(std::move(flat_dark));
  }
  return stream_flat_dark_;
}

void Calibrator::activate_set(CalibrationSet set, Shape shape) {
  if (active_set_->calibration && tie_images(set) == tie_images(*active_set_)) return;
  for (const auto member : {&CalibrationSet::dark, &CalibrationSet::flat}) {
    const SharedCalibrationImage& previous = (*active_set_).*member;
    if (set.*member || !previous || previous->image->shape == shape) continue;
    frame_log_.log_warning("frames of {} pixels have no {}: the previous one is {}", to_string(shape),
                           get_enum_name(previous->role), to_string(previous->image->shape));
  }
  set.update_calibration();
  active_set_ = std::make_shared<const CalibrationSet>(std::move(set));
}

CalibrationStatus Calibrator::compute_status(Shape shape, const AcquisitionMetadata& acquisition) const {
  const auto was_rejected = [&](CalibrationRole role) {
    return rejected_shapes_.at(static_cast<std::size_t>(role)) == shape;
  };
  const SharedCalibrationImage& dark = active_set_->dark;
  const SharedCalibrationImage& flat = active_set_->flat;
  if (!flat && was_rejected(CalibrationRole::flat)) return CalibrationStatus::no_valid_flat;
  if (!dark && was_rejected(CalibrationRole::dark)) return CalibrationStatus::no_valid_dark;
  if (flat && flat == unconfirmed_flat_) return CalibrationStatus::unconfirmed_flat;
  if (flat && is_different(acquisition.energy_ev, flat->acquisition.energy_ev, flat_energy_tolerance))
    return CalibrationStatus::wrong_flat_energy;
  if (dark && !settings_.ignores_exposure &&
      is_different(acquisition.exposure_s, dark->acquisition.exposure_s, exposure_tolerance))
    return CalibrationStatus::wrong_dark_exposure;
  return CalibrationStatus::suitable;
}

float Calibrator::compute_gain(const Frame& frame, const AcquisitionMetadata& acquisition, float later_flat_weight) {
  const auto get_flat_value = [&](auto field) {
    const auto get_value = [&](const SharedCalibrationImage& flat) {
      return flat ? (flat->acquisition.*field).value_or((settings_.flat_acquisition.*field).value_or(NAN)) : 1;
    };
    return std::lerp(get_value(active_set_->flat), get_value(active_set_->later_flat), double{later_flat_weight});
  };
  const auto compute_factor = [&](auto field, std::string_view name) {
    const double frame_value = (acquisition.*field).value_or(NAN);
    const auto factor = static_cast<float>(get_flat_value(field) / frame_value);
    if (std::isfinite(factor) && factor > 0) return factor;
    frame_log_.log_warning("frame {} is not scaled by {}: frame value {}, flat value {}", frame.number.value_or(0),
                           name, frame_value, get_flat_value(field));
    return 1.0F;
  };
  constexpr auto exposure = &AcquisitionMetadata::exposure_s;
  const bool scales_by_exposure = settings_.scale_by_exposure ||
                                  (settings_.scale_automatically && active_set_->flat &&
                                   is_different(get_flat_value(exposure), acquisition.exposure_s, exposure_tolerance));
  return (scales_by_exposure ? compute_factor(exposure, "exposure") : 1) *
         (settings_.scale_by_monitor ? compute_factor(&AcquisitionMetadata::monitor, "monitor") : 1);
}

FrameCalibration Calibrator::select_calibration(const Frame& frame) {
  const std::int64_t number = frame.number.value_or(0);
  const bool is_late = std::exchange(series_.has_sample, true) && series_.gap_tracker.is_in_gap(number);
  series_.gap_tracker.add_number(number);
  if (!is_late) end_run();

  const Shape shape = frame.raw.shape;
  const AcquisitionMetadata acquisition = complete_acquisition(frame.acquisition);
  CalibrationSet set{.dark = find_dark(shape, acquisition), .flat = file_set_.flat, .mask = merged_mask_};
  float later_flat_weight = 0;
  if (file_set_.indexed_flats)
    later_flat_weight =
        select_indexed_flats(set, *file_set_.indexed_flats, settings_.flats, static_cast<double>(number));
  set.flat = store_.find_image(CalibrationRole::flat, shape, acquisition, set.flat);
  if (set.flat && set.flat->is_from_stream) {
    set.later_flat.reset();
    later_flat_weight = 0;
  }
  set.flat_dark = find_flat_dark(set, shape);
  activate_set(std::move(set), shape);

  const CalibrationStatus status = compute_status(shape, acquisition);
  if (std::exchange(latest_status_, status) != status && status != CalibrationStatus::suitable)
    frame_log_.log_warning("the calibration does not suit the frames from {} on: {}", number, get_enum_name(status));
  return {active_set_, compute_gain(frame, acquisition, later_flat_weight), later_flat_weight, status};
}

std::vector<SharedCalibrationImage> Calibrator::get_selected_images(Shape shape) const {
  const auto is_unusable = [&](const SharedCalibrationImage& image) { return !image || image->image->shape != shape; };
  std::vector images{active_set_->dark, active_set_->flat, active_set_->flat_dark,
                     is_unusable(merged_mask_) ? stream_mask_ : merged_mask_};
  std::erase_if(images, is_unusable);
  return images;
}

}  // namespace driftd
