#include "pipeline/execution/capacity.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "pipeline/preprocessing/normaliser.hpp"

namespace driftd {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t buffer_padding_bytes = sizeof(cl_float16);  // added by DeviceContext::allocate_bytes
constexpr int in_flight_batch_count = 4;  // uploading, computing, downloading, held by the caller

struct Footprint {
  std::uint64_t total_bytes;
  std::uint64_t max_buffer_bytes;
};

std::uint64_t get_raw_bytes(const BufferGeometry& geometry) {
  return get_raw_slot_bytes(geometry.raw.shape, geometry.raw.type);
}

Footprint estimate_footprint(const BufferGeometry& geometry, Capacity capacity) {
  // Registration works on a downsampled copy of bounded size.
  const std::uint64_t registration =
      48 * std::min<std::uint64_t>(geometry.binned.get_pixel_count(), mebibyte) + mebibyte;
  const std::uint64_t raw = capacity.slot_count * get_raw_bytes(geometry);
  const std::uint64_t output = capacity.slot_count * geometry.output.get_pixel_count() * sizeof(float);
  const std::uint64_t frames = (capacity.batch_size + 2) * geometry.binned.get_pixel_count() * sizeof(float);
  const std::uint64_t calibration = 3 * geometry.raw.shape.get_pixel_count() * sizeof(float);
  return {raw + output + frames + calibration + (capacity.batch_size + 1) * registration + 192 * mebibyte,
          std::max({raw, output, frames, calibration, capacity.batch_size * registration}) + buffer_padding_bytes};
}

Capacity get_requested_capacity(const BufferGeometry& geometry, const Tuning& tuning, bool is_gpu) {
  const std::uint64_t frame_pixels = std::max(geometry.raw.shape.get_pixel_count(), geometry.output.get_pixel_count());
  const std::uint64_t batch_pixels = (is_gpu ? 32 : 2) * mebibyte;
  const int batch_size = tuning.batch_size > 0
                             ? tuning.batch_size
                             : static_cast<int>(std::clamp<std::uint64_t>(batch_pixels / frame_pixels, 1, 64));
  const std::uint64_t slot_bytes = get_raw_bytes(geometry) + geometry.output.get_pixel_count() * sizeof(float);
  const std::uint64_t pool_bytes = (tuning.pool_mib > 0 ? tuning.pool_mib : 1536) * mebibyte;
  const int slot_count = static_cast<int>(
      std::clamp<std::uint64_t>(pool_bytes / slot_bytes, 2, std::max(in_flight_batch_count * batch_size, 8)));
  return {std::min(batch_size, slot_count / 2), slot_count};
}

}  // namespace

Capacity plan_capacity(const BufferGeometry& geometry, const Tuning& tuning, const DeviceMemory& memory) {
  Capacity capacity = get_requested_capacity(geometry, tuning, memory.is_gpu);
  while (true) {
    const auto [total_bytes, max_buffer_bytes] = estimate_footprint(geometry, capacity);
    if (total_bytes <= memory.total_bytes / 4 * 3 && max_buffer_bytes <= memory.max_buffer_bytes) return capacity;
    if (capacity.slot_count == 2) {
      throw std::invalid_argument(std::format(
          "frames of {} pixels need {} MiB on the device, {} MiB of it in one buffer; it has {} and {}. Crop or bin "
          "them, or choose another device",
          to_string(geometry.raw.shape), total_bytes / 3 * 4 / mebibyte, (max_buffer_bytes + mebibyte - 1) / mebibyte,
          memory.total_bytes / mebibyte, memory.max_buffer_bytes / mebibyte));
    }
    capacity = {std::max(capacity.batch_size / 2, 1), std::max(capacity.slot_count / 2, 2)};
  }
}

}  // namespace driftd
