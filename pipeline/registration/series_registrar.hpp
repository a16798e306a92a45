#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/core/frame_result.hpp"
#include "pipeline/registration/candidate_search.hpp"
#include "pipeline/registration/series_state.hpp"
#include "pipeline/resampling/mean_accumulator.hpp"

namespace driftd {

// Registers the frames of a series and maintains its reference. Candidates are searched in batches but selected frame
// by frame, and searched again if the reference or the model changes, so results are independent of the batch size.
class SeriesRegistrar {
 public:
  struct Request {
    bool is_enabled = true;
    bool requests_reference = false;
  };

  SeriesRegistrar(DeviceContext& device, Fft& fft, const ProcessingOptions& options, Shape detector_shape,
                  int capacity);
  SeriesRegistrar(const SeriesRegistrar&) = delete;
  SeriesRegistrar& operator=(const SeriesRegistrar&) = delete;

  void set_calibration(const Calibration& calibration);
  void start_series();
  // `requests[i]` applies to frame i. A request with `is_enabled` false yields a default-constructed result.
  // Sets only `registration` and `new_reference`.
  std::vector<FrameResult> register_batch(const Buffer<float>& frames, std::span<const Request> requests);

 private:
  SearchResult& get_search_result(int frame_index, std::span<const Request> requests);
  FrameResult register_frame(const Buffer<float>& frames, int frame_index, std::span<const Request> requests);
  FrameResult make_result(RegistrationResult registration);
  bool is_dissimilar(int frame_index, const Ruling& selection) const;
  // Makes the frame the reference, without a measured transform to any earlier frame.
  FrameResult restart_from_frame(const Buffer<float>& frames, int frame_index);
  FrameResult replace_false_reference(const Buffer<float>& frames, int frame_index, const RegistrationResult& rejected);
  bool may_contain_flat_noise(const Candidate& candidate) const;
  void update_reference(const Buffer<float>& frames, int frame_index, const Candidate& candidate, bool is_aligned);
  void add_to_mean(const Buffer<float>& frames, int frame_index, const AffineTransform& transform);
  void set_reference_from_frame(const Buffer<float>& frames, int frame_index, ReferenceImage::Link link);
  void set_reference_from_image(const Image& image, const TransformEstimate& reference_estimate,
                                ReferenceImage::Link link);
  void set_reference(const Buffer<float>& images, int image_index, const TransformEstimate& reference_estimate,
                     ReferenceImage::Link link = ReferenceImage::Link::measured);

  DeviceContext& device_;
  ProcessingOptions options_;
  Shape detector_shape_;
  PyramidGeometry geometry_;
  Buffer<cl_uchar> usable_mask_;
  SharedImage flat_;
  CandidateSearch search_;
  MeanAccumulator mean_;
  std::optional<SeriesState> series_;
  // Cached for the remaining frames of the batch, until the reference or the model changes.
  std::vector<SearchResult> search_results_;
  MotionModel searched_model_ = MotionModel::none;
};

}  // namespace driftd
