#include "daemon/writer/transaction_builder.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "daemon/writer/scaling.hpp"

namespace driftd {
namespace {

std::function<void(const Slot&)> make_direct_write(std::span<const std::byte> bytes,
                                                   std::shared_ptr<const void> owner) {
  return [bytes, retained = std::move(owner)](const Slot& slot) { slot.part->write(0, slot.row, bytes); };
}

}  // namespace

TransactionBuilder::TransactionBuilder(const std::shared_ptr<SeriesDirectory>& directory, SeriesInfo info,
                                       std::size_t stripe_count, RetryPolicy& retry_policy)
    : directory_(directory),
      info_(std::move(info)),
      stripe_count_(stripe_count),
      retry_policy_(&retry_policy),
      file_(std::make_shared<SeriesFile>(directory, info_)) {}

Attributes TransactionBuilder::make_frame_attributes(const Frame& frame) const {
  Attributes attributes = info_.output.range ? make_scaling_attributes(*info_.output.range) : Attributes{};
  if (const auto size = get_binned_pixel_size(info_, frame)) {
    attributes.emplace_back("element_size_um", std::vector<double>{1, size->height_m * 1e6, size->width_m * 1e6});
  }
  return attributes;
}

PartGrowthPolicy TransactionBuilder::choose_frame_growth_policy(std::size_t frame_bytes) const {
  constexpr std::size_t min_striped_frame_bytes = 1
                                                  << 20;  // for smaller frames, one thread sustains any detector's rate
  const std::uint64_t initial_capacity = std::clamp<std::size_t>((64 << 20) / frame_bytes, 1, 1024);
  // A part is compressed once it is full, so small parts reduce the work at the end of the series; 32 frames still
  // occupy all threads. No striping: it would make slices of the finished series slow to read.
  if (info_.output.compression != ChunkCompression::none) return {1, std::max<std::uint64_t>(initial_capacity, 32), 16};
  return {frame_bytes >= min_striped_frame_bytes ? stripe_count_ : 1, initial_capacity};
}

Slot TransactionBuilder::allocate_slot(StackKind kind, Shape shape, ElementType type, const Frame* frame) {
  const std::vector<std::uint64_t> row_shape{static_cast<std::uint64_t>(shape.row_count),
                                             static_cast<std::uint64_t>(shape.column_count)};
  std::optional<SlotAllocator>& allocator = allocators_.at(static_cast<std::size_t>(kind));
  if (!allocator) {
    DatasetSpec spec{get_stack_path(kind), type, row_shape,
                     frame != nullptr ? make_frame_attributes(*frame) : Attributes{}};
    spec.attributes.emplace_back("interpretation", "image");
    const bool is_per_frame = kind == StackKind::frames || kind == StackKind::raw;
    allocator.emplace(directory_, std::string(get_enum_name(kind)), spec,
                      is_per_frame ? choose_frame_growth_policy(spec.get_row_bytes()) : PartGrowthPolicy{});
  }
  if (allocator->get_spec().row_shape != row_shape || allocator->get_spec().type != type) {
    throw std::logic_error(std::format("the shape or type of {} changed within a series", get_stack_path(kind)));
  }
  Slot slot;
  retry_policy_->run_with_retries([&] { slot = allocator->allocate_slot(); });
  return slot;
}

int TransactionBuilder::add_image(WriteTransaction& transaction, StackKind kind, const SharedImage& image) {
  transaction.writes.push_back({kind, allocate_slot(kind, image->shape, PixelType::float32),
                                make_direct_write(std::as_bytes(std::span(image->pixels)), image)});
  return static_cast<int>(transaction.writes.back().slot.row);
}

int TransactionBuilder::find_or_add_calibration(WriteTransaction& transaction,
                                                const SharedCalibrationImage& calibration_image) {
  if (!calibration_image) return -1;
  for (const auto& [stored_image, row] : stored_calibrations_) {
    if (stored_image.lock() == calibration_image) return row;
  }
  std::erase_if(stored_calibrations_, [](const auto& entry) { return entry.first.expired(); });
  stored_calibrations_.emplace_back(
      calibration_image,
      add_image(transaction, static_cast<StackKind>(calibration_image->role), calibration_image->image));
  CalibrationImage description = *calibration_image;
  description.image.reset();
  transaction.metadata_updates.emplace_back(
      [description](SeriesFile& file) { file.add_calibration_image(description); });
  return stored_calibrations_.back().second;
}

void TransactionBuilder::add_frame_pixels(WriteTransaction& transaction, CorrectedFrame pixels,
                                          const std::shared_ptr<FrameRecord>& record) {
  const auto& range = info_.output.range;
  const PixelType type = range ? PixelType::uint16 : PixelType::float32;
  ImageWrite write{StackKind::frames, allocate_slot(StackKind::frames, pixels.shape, type, &record->frame)};
  if (range) {
    write.write_pixels = [retained = std::move(pixels), record, limits = *range](const Slot& slot) {
      thread_local std::vector<std::uint16_t> scaled;
      scaled.resize(retained.pixels.size());
      record->clipped_count = scale_to_uint16(retained.pixels, limits, scaled);
      slot.part->write(0, slot.row, std::as_bytes(std::span(scaled)));
    };
  } else {
    write.write_pixels = make_direct_write(std::as_bytes(pixels.pixels), std::move(pixels.lease));
  }
  transaction.writes.push_back(std::move(write));
}

void TransactionBuilder::add_raw_pixels(WriteTransaction& transaction, const RawFrame& raw, FrameRecord& record) {
  record.maximum_is_invalid = raw.maximum_is_invalid;
  transaction.writes.push_back(
      {StackKind::raw, allocate_slot(StackKind::raw, raw.shape, raw.type), make_direct_write(raw.bytes, raw.owner)});
}

WriteTransaction TransactionBuilder::build_uncorrected_transaction(Frame frame) {
  WriteTransaction transaction{.file = file_, .is_frame = true};
  const RawFrame raw = std::exchange(frame.raw, {.type = frame.raw.type, .shape = frame.raw.shape});
  FrameRecord record{.frame = std::move(frame), .calibration_status = CalibrationStatus::wrong_shape};
  add_raw_pixels(transaction, raw, record);
  transaction.metadata_updates.emplace_back([record](SeriesFile& file) { file.add_uncorrected_frame(record); });
  return transaction;
}

WriteTransaction TransactionBuilder::build_frame_transaction(Frame frame, const FrameCalibration& calibration,
                                                             FrameResult result) {
  WriteTransaction transaction{
      .file = file_, .is_frame = true, .is_unaligned = result.registration.status != RegistrationStatus::aligned};
  const RawFrame raw = std::exchange(frame.raw, {.type = frame.raw.type, .shape = frame.raw.shape});
  const CalibrationSet& calibration_set = *calibration.set;
  const CalibrationRows calibration_rows{find_or_add_calibration(transaction, calibration_set.dark),
                                         find_or_add_calibration(transaction, calibration_set.flat),
                                         find_or_add_calibration(transaction, calibration_set.later_flat),
                                         find_or_add_calibration(transaction, calibration_set.flat_dark),
                                         find_or_add_calibration(transaction, calibration_set.mask)};
  const auto record =
      std::make_shared<FrameRecord>(FrameRecord{std::move(frame), result.registration, calibration_rows,
                                                calibration.gain, calibration.later_flat_weight, calibration.status});

  if (const auto& reference = result.new_reference) {
    first_reference_row_ =
        add_image(transaction, StackKind::reference, {reference, &reference->image}) - reference->index;
    transaction.metadata_updates.emplace_back(
        [description = ReferenceImage{.transform = reference->transform, .link = reference->link}](SeriesFile& file) {
          file.add_reference(description);
        });
  }
  if (record->registration.reference_index >= 0) record->registration.reference_index += first_reference_row_;
  if (info_.output.keep_raw) add_raw_pixels(transaction, raw, *record);
  add_frame_pixels(transaction, std::move(result.frame), record);
  transaction.metadata_updates.emplace_back([record](SeriesFile& file) { file.add_frame(*record); });
  return transaction;
}

WriteTransaction TransactionBuilder::build_calibration_transaction(const SharedCalibrationImage& run) {
  WriteTransaction transaction{.file = file_};
  find_or_add_calibration(transaction, run);
  transaction.metadata_updates.emplace_back([numbers = run->number_ranges](SeriesFile& file) {
    for (const auto& [first, last] : numbers) file.get_absence_log().record_non_samples(first, last);
  });
  return transaction;
}

WriteTransaction TransactionBuilder::build_metadata_transaction(std::function<void(SeriesFile&)> update) const {
  return {.file = file_, .metadata_updates = {std::move(update)}};
}

}  // namespace driftd
