#include "pipeline/estimation/correlator.hpp"

#include <algorithm>
#include <numbers>

#include "pipeline/core/record_conversion.hpp"
#include "pipeline/estimation/kernels.hpp"

namespace driftd {
namespace {

constexpr int max_surface_count = Correlator::max_plane_count / 2;
constexpr std::size_t fft_area = std::size_t{records::FFT_SIZE} * records::FFT_SIZE;

}  // namespace

Correlator::Correlator(DeviceContext& device, Fft& fft, const PyramidGeometry& geometry)
    : device_(device),
      fft_(fft),
      geometry_(geometry),
      inputs_(device.allocate_buffer<records::CorrelationInput>(max_surface_count)),
      reference_spectra_(device.allocate_buffer<cl_float2>(max_rotation_count, 2 * fft_area)),
      frame_spectra_(device.allocate_buffer<cl_float2>(max_plane_count, fft_area)),
      surfaces_(device.allocate_buffer<cl_float2>(max_plane_count, fft_area)),
      cell_peaks_(device.allocate_buffer<records::Peak>(max_surface_count, records::PEAK_CELL_COUNT)),
      peaks_(device.allocate_buffer<records::Peak>(max_surface_count, records::MAX_PEAKS)) {}

void Correlator::set_reference(const Pyramid& reference) {
  reference_ = &reference;
  cached_rotation_count_ = 0;
}

AffineTransform Correlator::make_input_transform(const AffineTransform& linear) const {
  const Point centre = get_centre(geometry_.get_level_shape(geometry_.correlation_level));
  const auto& matrix = linear.matrix;
  // An integer centre, so that an unrotated image is copied without interpolation blur.
  const Point integer_centre{std::floor(centre.x), std::floor(centre.y)};
  return AffineTransform{{matrix[0], matrix[1], integer_centre.x, matrix[3], matrix[4], integer_centre.y}} *
         AffineTransform::make_translation({-0.5 * int{records::FFT_SIZE}, -0.5 * int{records::FFT_SIZE}});
}

AffineTransform Correlator::make_rotated_input_transform(int rotation_index) const {
  const int degrees = rotation_index % 2 == 0 ? rotation_index : -(rotation_index + 1);
  return make_input_transform(AffineTransform::make_similarity({}, degrees * std::numbers::pi / 180, 1, {}));
}

void Correlator::compute_spectra(const Pyramid& pyramid, std::vector<records::CorrelationInput> inputs,
                                 const Buffer<cl_float2>& planes) {
  const int input_count = static_cast<int>(inputs.size());
  device_.write(inputs_, std::move(inputs));
  device_.launch(prepare_correlation_input_kernel, {1, records::FFT_SIZE, input_count}, pyramid.get_bands(),
                 geometry_.levels, geometry_.correlation_level, inputs_, planes);
  fft_.run(Fft::Direction::forward, planes, 2 * input_count);
}

std::vector<records::Peak> Correlator::find_peaks(int frame_count, int rotation_count) {
  const GroupCount group_count{1, records::FFT_SIZE, frame_count * rotation_count};
  device_.launch(multiply_spectra_kernel, group_count, frame_spectra_, reference_spectra_, rotation_count, surfaces_);
  fft_.run(Fft::Direction::inverse, surfaces_, 2 * frame_count * rotation_count);
  device_.launch(normalise_correlation_kernel, group_count, reference_spectra_, rotation_count, surfaces_);
  device_.launch(find_peaks_kernel, {1, records::FFT_SIZE / records::PEAK_CELL_SIZE, frame_count * rotation_count},
                 surfaces_, rotation_count, cell_peaks_);
  device_.launch(select_peaks_kernel, {frame_count}, cell_peaks_, rotation_count, peaks_);
  return device_.read(peaks_, static_cast<std::size_t>(frame_count) * records::MAX_PEAKS);
}

std::vector<std::vector<Correlator::Peak>> Correlator::find_correlation_peaks(const Pyramid& frames,
                                                                              std::span<const Query> queries,
                                                                              int rotation_count) {
  if (cached_rotation_count_ < rotation_count && !queries.empty()) {
    std::vector<records::CorrelationInput> inputs;
    for (cached_rotation_count_ = 0; cached_rotation_count_ < rotation_count; ++cached_rotation_count_)
      inputs.push_back({to_motion(make_rotated_input_transform(cached_rotation_count_)), 0});
    compute_spectra(*reference_, std::move(inputs), reference_spectra_);
  }
  std::vector<std::vector<Peak>> results;
  while (results.size() < queries.size()) {
    const auto chunk = queries.subspan(
        results.size(), std::min<std::size_t>(max_surface_count / rotation_count, queries.size() - results.size()));
    std::vector<records::CorrelationInput> inputs;
    for (const Query& query : chunk)
      inputs.push_back({to_motion(make_input_transform(query.expected)), query.frame_index});
    compute_spectra(frames, std::move(inputs), frame_spectra_);
    const std::vector<records::Peak> peaks = find_peaks(static_cast<int>(chunk.size()), rotation_count);
    for (std::size_t index = 0; index < chunk.size(); ++index) {
      results.emplace_back();
      for (const records::Peak& peak : std::span(peaks).subspan(index * records::MAX_PEAKS, records::MAX_PEAKS)) {
        if (!std::isfinite(peak.score)) continue;
        const AffineTransform motion = make_input_transform(chunk[index].expected) *
                                       AffineTransform::make_translation({peak.x, peak.y}) *
                                       make_rotated_input_transform(peak.rotation_index).inverse();
        results.back().push_back(
            {geometry_.to_frame_coordinates(motion, geometry_.correlation_level), peak.correlation});
      }
    }
  }
  return results;
}

}  // namespace driftd
