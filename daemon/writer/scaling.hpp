// Quantises frames to uint16: a ValueRange maps linearly to 0..65534, and 65535 marks an invalid pixel.
#pragma once

#include <span>

#include "daemon/hdf5/dataset_spec.hpp"
#include "daemon/writer/output_settings.hpp"

namespace driftd {

// Returns the number of pixels clipped to `range`.
int scale_to_uint16(std::span<const float> pixels, ValueRange range, std::span<std::uint16_t> scaled);

// value = stored * scale_factor + add_offset, as in the CF conventions
Attributes make_scaling_attributes(ValueRange range);

}  // namespace driftd
