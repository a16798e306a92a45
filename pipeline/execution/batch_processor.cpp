#include "pipeline/execution/batch_processor.hpp"

#include <utility>

#include "pipeline/core/record_conversion.hpp"

namespace driftd {

BatchProcessor::BatchProcessor(DeviceContext& device, Fft& fft, const BufferGeometry& geometry, Capacity capacity)
    : device_(device),
      fft_(fft),
      geometry_(geometry),
      capacity_(capacity),
      input_pool_(device, capacity.slot_count, get_raw_slot_bytes(geometry.raw.shape, geometry.raw.type)),
      output_pool_(device, capacity.slot_count, geometry.output.get_pixel_count() * sizeof(float)),
      frames_(device.allocate_buffer<float>(capacity.batch_size, geometry.binned.get_pixel_count())),
      normaliser_(device, geometry.raw.shape, geometry.raw.type, capacity.batch_size),
      resampler_(device, geometry.binned, capacity.batch_size) {}

// Short series must not each pay for the registrar's buffers, so it is kept while its options are unchanged.
void BatchProcessor::start_series(const ProcessingOptions& options) {
  if (options.correction != options_.correction || options.registration != options_.registration) registrar_.reset();
  options_ = options;
  is_series_start_ = true;
  if (registrar_ || options.registration.model == MotionModel::none) return;
  registrar_ = std::make_unique<SeriesRegistrar>(device_, fft_, options, geometry_.raw.shape, capacity_.batch_size);
  calibration_.reset();
}

void BatchProcessor::apply_calibration(const Calibration& calibration) {
  if (calibration_ == calibration) return;
  calibration_ = calibration;
  normaliser_.set_calibration(calibration);
  if (registrar_) registrar_->set_calibration(calibration);
}

void BatchProcessor::normalise_frames(std::span<const FramePointer> batch) {
  std::vector<cl::Event> uploads;
  std::vector<records::RawEntry> entries;
  for (const FramePointer& frame : batch) {
    for (const auto& upload : frame->uploads) uploads.push_back(upload.get());
    entries.push_back({.slot = frame->input_slot->index,
                       .maximum_is_invalid = static_cast<int>(frame->input.raw.maximum_is_invalid),
                       .gain = frame->input.gain,
                       .later_flat_weight = frame->input.later_flat_weight});
  }
  device_.enqueue_barrier(uploads);
  normaliser_.normalise_batch(options_, input_pool_.get_device_buffer(), std::move(entries), frames_);
}

void BatchProcessor::register_frames(std::span<const FramePointer> batch) {
  apply_calibration(*batch.front()->calibration);
  // After the calibration, whose mask applies to a reference image in the options.
  if (std::exchange(is_series_start_, false) && registrar_) registrar_->start_series();
  normalise_frames(batch);

  std::vector<SeriesRegistrar::Request> requests;
  for (const FramePointer& frame : batch) {
    requests.push_back({!frame->input.preset && !frame->input.is_rotating, frame->input.requests_reference});
  }
  std::vector<FrameResult> results =
      registrar_ ? registrar_->register_batch(frames_, requests) : std::vector<FrameResult>(batch.size());
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const FrameInput& input = batch[index]->input;
    FrameResult& result = batch[index]->result = std::move(results[index]);
    result.id = input.id;
    RegistrationResult& registration = result.registration;
    if (input.preset) {
      registration.transform = input.preset->transform;
      registration.status = input.preset->status;
    } else if (input.is_rotating && registrar_) {
      registration.status = RegistrationStatus::rotating;
    }
    registration.shift = registration.transform.get_shift_at(get_centre(geometry_.binned));
  }
}

bool BatchProcessor::resample_frames(std::span<const FramePointer> batch) {
  std::vector<BufferPool::Lease> slots;
  std::vector<records::ResampleEntry> entries;
  for (const FramePointer& frame : batch) {
    slots.push_back(output_pool_.acquire());
    if (!slots.back()) return false;
    entries.push_back(
        {to_motion(frame->result.registration.transform), static_cast<int>(entries.size()), slots.back()->index});
  }
  resampler_.resample_batch(options_.resample, options_.correction.minus_log, frames_, std::move(entries),
                            output_pool_.get_device_buffer());
  const cl::Event resampled = device_.enqueue_marker();
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const BufferPool::Lease& slot = slots[index];
    const std::span pixels(reinterpret_cast<const float*>(slot->host.data()), geometry_.output.get_pixel_count());
    batch[index]->result.frame = {geometry_.output, pixels, slot};
    batch[index]->download =
        device_.enqueue_download(output_pool_.get_device_buffer(), slot->offset, slot->host, resampled);
  }
  return true;
}

void BatchProcessor::close_pools() {
  input_pool_.close();
  output_pool_.close();
}

}  // namespace driftd
