// The host signatures of the resampling kernels. Their sources in kernels/ name the parameters.
#pragma once

#include "pipeline/opencl/kernel.hpp"

namespace driftd {

inline constexpr Kernel<Buffer<float>, cl_int2, int, Buffer<cl_uchar>, Buffer<records::IntensityRange>, Buffer<float>>
    mask_invalid_pixels_kernel{"mask_invalid_pixels"};
inline constexpr Kernel<Buffer<float>, cl_int2, records::Motion, int, Buffer<float>, Buffer<float>> add_to_mean_kernel{
    "add_to_mean"};

inline constexpr Kernel<Buffer<float>, cl_int2, Buffer<records::ResampleEntry>, int, int, int, float, cl::Buffer>
    resample_frames_kernel{"resample_frames"};

}  // namespace driftd
