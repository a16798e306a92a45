// The host signatures of the estimation kernels. Their sources in kernels/ name the parameters.
#pragma once

#include "pipeline/core/estimates.hpp"
#include "pipeline/opencl/kernel.hpp"

namespace driftd {

inline constexpr Kernel<Buffer<float>, records::Levels, int, Buffer<records::CorrelationInput>, Buffer<cl_float2>>
    prepare_correlation_input_kernel{"prepare_correlation_input", 128};
inline constexpr Kernel<Buffer<cl_float2>, Buffer<cl_float2>, int, Buffer<cl_float2>> multiply_spectra_kernel{
    "multiply_spectra", 128};
inline constexpr Kernel<Buffer<cl_float2>, int, Buffer<cl_float2>> normalise_correlation_kernel{"normalise_correlation",
                                                                                                128};
inline constexpr Kernel<Buffer<cl_float2>, int, Buffer<records::Peak>> find_peaks_kernel{"find_peaks",
                                                                                         records::SMALL_GROUP_SIZE};
inline constexpr Kernel<Buffer<records::Peak>, int, Buffer<records::Peak>> select_peaks_kernel{"select_peaks"};

inline constexpr Kernel<Buffer<float>, Buffer<float>, records::Plane, records::Box, Buffer<records::LayerQuery>, int,
                        Buffer<cl_float2>>
    pack_image_pair_kernel{"pack_image_pair", 128};
inline constexpr Kernel<Buffer<cl_float2>, int, Buffer<records::SpectrumCell>> sum_spectrum_cells_kernel{
    "sum_spectrum_cells", records::SMALL_GROUP_SIZE};
inline constexpr Kernel<Buffer<records::SpectrumCell>, int, float, Buffer<records::LayerQuery>,
                        Buffer<records::LayerFit>>
    fit_layers_kernel{"fit_layers"};

inline constexpr Kernel<Buffer<float>, cl_int2, int, Buffer<cl_uchar>, records::Box, Buffer<records::IntensityRange>>
    measure_intensity_range_kernel{"measure_intensity_range"};
inline constexpr Kernel<Buffer<float>, cl_int2, int, Buffer<cl_uchar>, records::Box, records::Box, int,
                        Buffer<records::IntensityRange>, Buffer<float>, records::Plane>
    build_base_level_kernel{"build_base_level"};
inline constexpr Kernel<Buffer<float>, records::Plane, records::Plane, records::BandTaps, Buffer<float>, Buffer<float>,
                        records::Plane>
    filter_band_pass_kernel{"filter_band_pass", 128};
inline constexpr Kernel<Buffer<float>, Buffer<float>, records::Levels, Buffer<records::IntensityRange>,
                        Buffer<records::Energy>>
    measure_energy_kernel{"measure_energy"};

inline constexpr Kernel<Buffer<float>, records::Plane, int, Buffer<float>> smooth_reference_kernel{"smooth_reference"};
inline constexpr Kernel<Buffer<float>, Buffer<float>, records::FitLayout, Buffer<records::Fit>, Buffer<records::Tile>,
                        Buffer<float>>
    compare_tiles_kernel{"compare_tiles", records::TILE_GROUP_SIZE};
inline constexpr Kernel<records::FitLayout, Buffer<records::Tile>, int, Buffer<records::Fit>> refine_fit_kernel{
    "refine_fit"};

inline constexpr Kernel<Buffer<float>, records::Plane, Buffer<records::BlurTaps>, int, Buffer<float>, records::Plane,
                        Buffer<float>, records::Plane>
    blur_octave_kernel{"blur_octave"};
inline constexpr Kernel<Buffer<float>, records::Octaves, int, Buffer<float>, records::Plane, Buffer<cl_uint>>
    find_extrema_kernel{"find_extrema", 128};
inline constexpr Kernel<Buffer<cl_uint>, int, int, Buffer<cl_uint2>, Buffer<int>> select_keypoints_kernel{
    "select_keypoints"};
inline constexpr Kernel<Buffer<float>, records::Octaves, Buffer<cl_uint2>, Buffer<int>, Buffer<records::Keypoint>,
                        Buffer<cl_uchar>>
    compute_descriptors_kernel{"compute_descriptors", records::SMALL_GROUP_SIZE};

inline constexpr Kernel<Buffer<records::Keypoint>, Buffer<cl_uchar>, Buffer<int>, int, Buffer<records::Keypoint>,
                        Buffer<cl_uchar>, Buffer<int>, Buffer<records::Match>>
    match_keypoints_kernel{"match_keypoints", 128};
inline constexpr Kernel<Buffer<records::Match>, Buffer<int>, int, cl_float2, Buffer<ConsensusArray>>
    find_consensus_kernel{"find_consensus", records::SMALL_GROUP_SIZE};

}  // namespace driftd
