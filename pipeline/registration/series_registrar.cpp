#include "pipeline/registration/series_registrar.hpp"

#include <algorithm>
#include <utility>

#include "pipeline/registration/registration_mask.hpp"

namespace driftd {
namespace {

// Shifts the registration region with the sample, clamped to the search area.
Region shift_region(const PyramidGeometry& geometry, const AffineTransform& reference_transform) {
  const Point shift = reference_transform.get_shift_at(geometry.get_region_centre());
  const Shape shape = geometry.region.shape;
  return {std::clamp(geometry.region.row + static_cast<int>(shift.y), geometry.search_area.row,
                     geometry.search_area.row + geometry.search_area.shape.row_count - shape.row_count),
          std::clamp(geometry.region.column + static_cast<int>(shift.x), geometry.search_area.column,
                     geometry.search_area.column + geometry.search_area.shape.column_count - shape.column_count),
          shape};
}

}  // namespace

SeriesRegistrar::SeriesRegistrar(DeviceContext& device, Fft& fft, const ProcessingOptions& options,
                                 Shape detector_shape, int capacity)
    : device_(device),
      options_(options),
      detector_shape_(detector_shape),
      geometry_(options, detector_shape),
      usable_mask_(device.allocate_buffer<cl_uchar>(geometry_.frame_shape.get_pixel_count())),
      search_(device, fft, geometry_, options_.registration, capacity),
      mean_(device, geometry_.frame_shape) {}

void SeriesRegistrar::set_calibration(const Calibration& calibration) {
  device_.write(usable_mask_, make_registration_mask(options_, calibration, detector_shape_));
  if (std::exchange(flat_, calibration.flat) == calibration.flat) return;
  search_.notify_flat_change(flat_ != nullptr);
  if (!series_) return;
  series_->renewal.expect_new_contrast();
  series_->takeover.note_new_flat();
}

void SeriesRegistrar::start_series() {
  const RegistrationOptions& options = options_.registration;
  series_.emplace(SeriesState{.tracker = {geometry_, options}, .renewal = Renewal(options)});
  mean_.clear();
  if (options.reference) set_reference_from_image(*options.reference, {}, ReferenceImage::Link::measured);
}

std::vector<FrameResult> SeriesRegistrar::register_batch(const Buffer<float>& frames,
                                                         std::span<const Request> requests) {
  const int frame_count = static_cast<int>(requests.size());
  std::vector<FrameResult> results(requests.size());
  if (std::ranges::any_of(requests, &Request::is_enabled)) search_.load_frames(frames, frame_count, usable_mask_);
  searched_model_ = MotionModel::none;
  for (int frame_index = 0; frame_index < frame_count; ++frame_index) {
    series_->is_reference_requested |= requests[frame_index].requests_reference;
    if (requests[frame_index].is_enabled) results[frame_index] = register_frame(frames, frame_index, requests);
  }
  return results;
}

SearchResult& SeriesRegistrar::get_search_result(int frame_index, std::span<const Request> requests) {
  const MotionModel model = series_->tracker.get_applied_model();
  if (std::exchange(searched_model_, model) != model) {
    std::vector<int> remaining_indices;
    for (int later_index = frame_index; later_index < std::ssize(requests); ++later_index) {
      if (requests[later_index].is_enabled && !search_.get_statistics(later_index).is_blank)
        remaining_indices.push_back(later_index);
    }
    search_results_ = search_.find_candidates(remaining_indices, model);
  }
  return *std::ranges::find(search_results_, frame_index, &SearchResult::frame_index);
}

FrameResult SeriesRegistrar::register_frame(const Buffer<float>& frames, int frame_index,
                                            std::span<const Request> requests) {
  MotionTracker& tracker = series_->tracker;
  Takeover& takeover = series_->takeover;
  const double contrast = search_.get_statistics(frame_index).contrast;
  if (search_.get_statistics(frame_index).is_blank)
    return make_result(tracker.make_fallback_result(RegistrationStatus::blank));
  if (!series_->reference) return restart_from_frame(frames, frame_index);

  SearchResult& search_result = get_search_result(frame_index, requests);
  const Ruling selection = search_.select_candidate(search_result, tracker.get_expectation());
  RegistrationResult registration = tracker.update_state(selection);
  registration.keypoint_count = search_result.sift_consensus.keypoint_count;
  registration.match_count = search_result.sift_consensus.match_count;
  registration.inlier_count = search_result.sift_consensus.inlier_count;
  if (selection.shows_pattern) series_->renewal.expect_pattern();
  const bool is_aligned = registration.status == RegistrationStatus::aligned;
  if (!is_aligned && series_->is_reference_requested) return restart_from_frame(frames, frame_index);
  if (!is_aligned && !options_.registration.reference && is_dissimilar(frame_index, selection)) {
    if (const auto standby_reference = takeover.trade(series_->reference, contrast)) {
      set_reference_from_image(standby_reference->image,
                               {standby_reference->transform, tracker.get_reference_estimate().uncertainty},
                               standby_reference->link);
      series_->renewal.begin_with_reference(true);
      return register_frame(frames, frame_index, requests);
    }
    if (takeover.is_due(contrast)) return replace_false_reference(frames, frame_index, registration);
  }

  // Averaging requires accuracy only within the region, even if the angle is too uncertain for the whole frame.
  const bool has_usable_position =
      selection.is_only_noisy ||
      (selection.status == RegistrationStatus::aligned && registration.status == RegistrationStatus::too_few_features);
  FrameResult result = make_result(registration);
  if (series_->is_reference_requested) {
    series_->renewal.begin_with_reference(false);
    set_reference_from_frame(frames, frame_index, ReferenceImage::Link::measured);
  } else if (is_aligned || (has_usable_position && mean_.get_frame_count() > 0)) {
    // The first frame of a mean defines its coordinates, so that frame must be aligned.
    update_reference(frames, frame_index, *selection.best, is_aligned);
  }
  const double drift = compute_distance_at(geometry_.get_region_centre(), registration.transform, {});
  if (is_aligned) takeover.note_aligned(drift, registration.uncertainty, contrast);
  return result;
}

FrameResult SeriesRegistrar::make_result(RegistrationResult registration) {
  registration.reference_index = series_->reference ? series_->reference->index : -1;
  return {.registration = registration,
          .new_reference = std::exchange(series_->is_reference_reported, true) ? nullptr : series_->reference};
}

bool SeriesRegistrar::is_dissimilar(int frame_index, const Ruling& selection) const {
  return selection.best == nullptr || search_.make_selector(frame_index).likeness(*selection.best) < 0.4;
}

FrameResult SeriesRegistrar::restart_from_frame(const Buffer<float>& frames, int frame_index) {
  series_->takeover.begin(search_.get_statistics(frame_index).contrast);
  const bool is_first = !series_->reference;
  series_->renewal.begin_with_reference(is_first);
  set_reference_from_frame(frames, frame_index,
                           is_first ? ReferenceImage::Link::measured : ReferenceImage::Link::assumed);
  return make_result(series_->tracker.make_reference_result());
}

FrameResult SeriesRegistrar::replace_false_reference(const Buffer<float>& frames, int frame_index,
                                                     const RegistrationResult& rejected) {
  series_->takeover.begin_in_place_of(series_->reference, search_.get_statistics(frame_index).contrast);
  series_->renewal.begin_with_reference(true);
  set_reference_from_frame(frames, frame_index, ReferenceImage::Link::assumed);
  // No measured transform links this frame to those aligned before it.
  return make_result(series_->takeover.has_aligned() ? rejected : series_->tracker.make_reference_result());
}

// Flat-field noise is a fixed pattern, even if the flat was applied upstream. Averaging preserves it while reducing
// other noise, and would bias later frames towards the positions of the averaged ones, unless the sample dominates on
// level 0.
bool SeriesRegistrar::may_contain_flat_noise(const Candidate& candidate) const {
  return search_.has_flat() || candidate.fit.correlation[0] < 0.07F;
}

void SeriesRegistrar::update_reference(const Buffer<float>& frames, int frame_index, const Candidate& candidate,
                                       bool is_aligned) {
  const MotionTracker& tracker = series_->tracker;
  const double overlap = geometry_.compute_overlap(candidate.transform);
  const Judge selector = search_.make_selector(frame_index);
  const double uncertainty = tracker.compute_uncertainty(candidate, tracker.get_applied_model());
  Renewal::Sighting observation{.likeness = selector.likeness(candidate), .overlap = overlap, .is_aligned = is_aligned};
  if (selector.is_limited_by_noise(candidate) && !may_contain_flat_noise(candidate))
    observation.uncertainty = uncertainty;
  const Renewal::Step action = series_->renewal.advance(observation, mean_.get_frame_count());
  if (action == Renewal::Step::adopt_latest_alone) set_reference(frames, frame_index, tracker.get_last_estimate());
  if (action == Renewal::Step::adopt_latest_alone || action == Renewal::Step::drop_mean) {
    mean_.clear();
    return;
  }
  add_to_mean(frames, frame_index, tracker.get_accumulation_transform(candidate));
  if (action == Renewal::Step::add_frame) return;
  // Half of a fit's variance comes from the reference, so all frames of the mean share it.
  const double shared_uncertainty = action == Renewal::Step::adopt_with_error ? uncertainty * std::sqrt(0.5) : 0;
  set_reference(mean_.get_image(), 0,
                {mean_.get_anchor(), std::hypot(shared_uncertainty, tracker.get_reference_estimate().uncertainty)});
}

void SeriesRegistrar::add_to_mean(const Buffer<float>& frames, int frame_index, const AffineTransform& transform) {
  mean_.add_frame({frames, search_.get_intensity_ranges(), usable_mask_}, frame_index, transform);
}

void SeriesRegistrar::set_reference_from_frame(const Buffer<float>& frames, int frame_index,
                                               ReferenceImage::Link link) {
  const TransformEstimate estimate = series_->tracker.get_last_estimate();
  set_reference(frames, frame_index, estimate, link);
  mean_.clear();
  add_to_mean(frames, frame_index, estimate.transform);
}

void SeriesRegistrar::set_reference_from_image(const Image& image, const TransformEstimate& reference_estimate,
                                               ReferenceImage::Link link) {
  mean_.clear();
  device_.write(mean_.get_image(), image.pixels);
  set_reference(mean_.get_image(), 0, reference_estimate, link);
}

void SeriesRegistrar::set_reference(const Buffer<float>& images, int image_index,
                                    const TransformEstimate& reference_estimate, ReferenceImage::Link link) {
  const std::size_t pixel_count = geometry_.frame_shape.get_pixel_count();
  search_.set_reference(images, image_index, usable_mask_, shift_region(geometry_, reference_estimate.transform));
  searched_model_ = MotionModel::none;
  series_->tracker.set_reference_estimate(reference_estimate);
  // A reference that was never reported with a frame is never stored, so its index is reused.
  const int reference_index =
      series_->reference ? series_->reference->index + (series_->is_reference_reported ? 1 : 0) : 0;
  series_->reference = std::make_shared<const ReferenceImage>(
      ReferenceImage{.index = reference_index,
                     .image = {geometry_.frame_shape, device_.read(images, pixel_count, image_index * pixel_count)},
                     .transform = reference_estimate.transform,
                     .link = link,
                     .is_blank = search_.get_reference_statistics().is_blank});
  series_->is_reference_reported = series_->is_reference_requested = false;
}

}  // namespace driftd
