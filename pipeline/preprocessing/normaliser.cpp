#include "pipeline/preprocessing/normaliser.hpp"

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/preprocessing/kernels.hpp"

namespace driftd {
namespace {

static_assert(static_cast<int>(PixelType::float64) == records::FLOAT64);

std::vector<float> make_masked_dark(const Calibration& calibration, Shape detector_shape) {
  std::vector<float> dark =
      calibration.dark ? calibration.dark->pixels : std::vector<float>(detector_shape.get_pixel_count());
  if (calibration.mask) {
    for (std::size_t index = 0; index < dark.size(); ++index) {
      if (calibration.mask->pixels[index] != 0) dark[index] = NAN;
    }
  }
  return dark;
}

void append_net_flat(std::vector<float>& net_flats, const Image& flat, const Calibration& calibration) {
  const SharedImage& dark = calibration.flat_dark ? calibration.flat_dark : calibration.dark;
  const std::size_t offset = net_flats.size();
  net_flats.append_range(flat.pixels);
  if (!dark) return;
  for (std::size_t index = 0; index < flat.pixels.size(); ++index) net_flats[offset + index] -= dark->pixels[index];
}

}  // namespace

std::size_t get_raw_slot_bytes(Shape detector_shape, PixelType pixel_type) {
  return (detector_shape.get_pixel_count() * get_bytes_per_pixel(pixel_type) + 255) / 256 * 256;
}

Normaliser::Normaliser(DeviceContext& device, Shape detector_shape, PixelType pixel_type, int capacity)
    : device_(device),
      detector_shape_(detector_shape),
      pixel_type_(pixel_type),
      entries_(device.allocate_buffer<records::RawEntry>(capacity)),
      dark_(device.allocate_buffer<float>(detector_shape.get_pixel_count())),
      net_flats_(device.allocate_buffer<float>(2 * detector_shape.get_pixel_count())) {}

void Normaliser::set_calibration(const Calibration& calibration) {
  has_later_flat_ = calibration.flat && calibration.later_flat;
  std::vector<float> net_flats;
  if (calibration.flat) {
    append_net_flat(net_flats, *calibration.flat, calibration);
  } else {
    net_flats.assign(detector_shape_.get_pixel_count(), 1);
  }
  if (has_later_flat_) append_net_flat(net_flats, *calibration.later_flat, calibration);
  device_.write(dark_, make_masked_dark(calibration, detector_shape_));
  device_.write(net_flats_, std::move(net_flats));
}

void Normaliser::normalise_batch(const ProcessingOptions& options, const cl::Buffer& raw_slots,
                                 std::vector<records::RawEntry> entries, const Buffer<float>& frames) {
  const CorrectionOptions& correction = options.correction;
  const int frame_count = static_cast<int>(entries.size());
  const records::RawLayout layout{
      .pixel_type = static_cast<int>(pixel_type_),
      .width = detector_shape_.column_count,
      .height = detector_shape_.row_count,
      .slot_bytes_256 = static_cast<int>(get_raw_slot_bytes(detector_shape_, pixel_type_) / 256),
      .blends_flats = static_cast<int>(has_later_flat_),
      .zinger_threshold = correction.zinger_threshold};
  device_.write(entries_, std::move(entries));
  if (correction.empty_region) {
    device_.launch(measure_region_gain_kernel, {frame_count}, raw_slots, layout, entries_, dark_, net_flats_,
                   to_box(*correction.empty_region));
  }
  const Shape binned_shape = options.get_binned_shape(detector_shape_);
  device_.launch(
      normalise_frames_kernel,
      {divide_round_up(binned_shape.column_count, records::ROW_SEGMENT_LENGTH), frame_count, binned_shape.row_count},
      raw_slots, layout, entries_, dark_, net_flats_, to_box(correction.roi.value_or(Region{.shape = detector_shape_})),
      to_int2(correction.binning), static_cast<int>(correction.bin_by == BinningMode::sum), frames,
      to_int2(binned_shape));
}

}  // namespace driftd
