// The host signatures of the preprocessing kernels. Their sources in kernels/ name the parameters.
#pragma once

#include "pipeline/opencl/kernel.hpp"

namespace driftd {

inline constexpr Kernel<cl::Buffer, records::RawLayout, Buffer<records::RawEntry>, Buffer<float>, Buffer<float>,
                        records::Box>
    measure_region_gain_kernel{"measure_region_gain"};
inline constexpr Kernel<cl::Buffer, records::RawLayout, Buffer<records::RawEntry>, Buffer<float>, Buffer<float>,
                        records::Box, cl_int2, int, Buffer<float>, cl_int2>
    normalise_frames_kernel{"normalise_frames"};

}  // namespace driftd
