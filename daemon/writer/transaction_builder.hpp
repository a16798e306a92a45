// Builds the write transactions of one series: allocates a slot for each image, and deduplicates calibration images.
#pragma once

#include "daemon/writer/retry_policy.hpp"
#include "daemon/writer/write_transaction.hpp"

namespace driftd {

class TransactionBuilder {
 public:
  TransactionBuilder(const std::shared_ptr<SeriesDirectory>& directory, SeriesInfo info, std::size_t stripe_count,
                     RetryPolicy& retry_policy);

  WriteTransaction build_frame_transaction(Frame frame, const FrameCalibration& calibration, FrameResult result);
  WriteTransaction build_uncorrected_transaction(Frame frame);
  WriteTransaction build_calibration_transaction(const SharedCalibrationImage& run);
  WriteTransaction build_failed_transaction() const { return {.file = file_, .has_failed = true}; }
  WriteTransaction build_metadata_transaction(std::function<void(SeriesFile&)> update) const;

 private:
  PartGrowthPolicy choose_frame_growth_policy(std::size_t frame_bytes) const;
  Slot allocate_slot(StackKind kind, Shape shape, ElementType type, const Frame* frame = nullptr);
  int add_image(WriteTransaction& transaction, StackKind kind, const SharedImage& image);
  int find_or_add_calibration(WriteTransaction& transaction, const SharedCalibrationImage& calibration_image);
  void add_frame_pixels(WriteTransaction& transaction, CorrectedFrame pixels,
                        const std::shared_ptr<FrameRecord>& record);
  void add_raw_pixels(WriteTransaction& transaction, const RawFrame& raw, FrameRecord& record);
  Attributes make_frame_attributes(const Frame& frame) const;

  std::shared_ptr<SeriesDirectory> directory_;
  SeriesInfo info_;
  std::size_t stripe_count_;
  RetryPolicy* retry_policy_;
  std::shared_ptr<SeriesFile> file_;
  std::array<std::optional<SlotAllocator>, stack_kind_count> allocators_;
  // The stored calibration images that are still referenced, with their rows.
  std::vector<std::pair<std::weak_ptr<const CalibrationImage>, int>> stored_calibrations_;
  int first_reference_row_ = 0;  // row that corresponds to the pipeline's reference index 0
};

}  // namespace driftd
