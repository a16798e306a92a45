#include "pipeline/resampling/resampler.hpp"

#include "pipeline/resampling/kernels.hpp"

namespace driftd {

static_assert(static_cast<int>(Interpolation::cubic) == records::CUBIC);

Resampler::Resampler(DeviceContext& device, Shape frame_shape, int capacity)
    : device_(device), frame_shape_(frame_shape), entries_(device.allocate_buffer<records::ResampleEntry>(capacity)) {}

void Resampler::resample_batch(const ResampleOptions& options, bool minus_log, const Buffer<float>& frames,
                               std::vector<records::ResampleEntry> entries, const cl::Buffer& output_slots) {
  if (options.interpolation == Interpolation::none) {
    for (records::ResampleEntry& entry : entries) entry.motion = {};
  }
  const Shape output_shape{frame_shape_.row_count + 2 * options.margin, frame_shape_.column_count + 2 * options.margin};
  const GroupCount group_count = get_row_groups(output_shape, static_cast<int>(entries.size()));
  device_.write(entries_, std::move(entries));
  device_.launch(resample_frames_kernel, group_count, frames, to_int2(frame_shape_), entries_,
                 static_cast<int>(options.interpolation), options.margin, static_cast<int>(minus_log), options.fill,
                 output_slots);
}

}  // namespace driftd
