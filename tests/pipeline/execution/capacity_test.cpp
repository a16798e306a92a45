#include "pipeline/execution/capacity.hpp"

#include "tests/support/catch.hpp"

namespace driftd {

TEST_CASE("The planned capacity respects the tuning and the device's memory limits", "[execution]") {
  constexpr std::uint64_t gibibyte = 1 << 30;
  const Shape frame_shape{2048, 2048};
  const BufferGeometry geometry{{frame_shape, PixelType::uint16}, frame_shape, frame_shape};
  const std::uint64_t slot_bytes = frame_shape.get_pixel_count() * (sizeof(std::uint16_t) + sizeof(float));
  const DeviceMemory large_memory{true, 64 * gibibyte, 16 * gibibyte};
  CHECK(plan_capacity(geometry, {.batch_size = 3}, large_memory).batch_size == 3);
  CHECK(plan_capacity(geometry, {.pool_mib = 200}, large_memory).slot_count * slot_bytes <= 200 << 20);
  CHECK(plan_capacity(geometry, {.pool_mib = 1}, large_memory).slot_count == 2);
  for (const DeviceMemory& memory :
       {large_memory, DeviceMemory{true, gibibyte, gibibyte}, DeviceMemory{false, gibibyte, 1 << 26}}) {
    const Capacity capacity = plan_capacity(geometry, {}, memory);
    CHECK(capacity.batch_size >= 1);
    CHECK(2 * capacity.batch_size <= capacity.slot_count);
    CHECK(capacity.slot_count * slot_bytes < memory.total_bytes);
    CHECK(capacity.slot_count * frame_shape.get_pixel_count() * sizeof(float) <= memory.max_buffer_bytes);
  }
  for (const DeviceMemory& memory : {DeviceMemory{true, 1 << 26, 1 << 26}, DeviceMemory{true, gibibyte, 1 << 24}}) {
    CHECK_THROWS_AS(plan_capacity(geometry, {}, memory), std::invalid_argument);
    CHECK_THROWS_WITH(plan_capacity(geometry, {}, memory), ContainsSubstring("frames of 2048 x 2048 pixels need"));
  }
}

TEST_CASE("A buffer fits the device's largest allocation with its padding and slot alignment", "[execution]") {
  constexpr std::uint64_t padding_bytes = 64;
  const auto [geometry, slot_bytes, max_buffer_bytes] = GENERATE(table<BufferGeometry, std::uint64_t, std::uint64_t>({
      {{{{4096, 4096}, PixelType::uint16}, {4096, 4096}, {4096, 4096}}, 64 << 20, 512 << 20},
      // Eight raw frames fit only without the alignment of 256 bytes.
      {{{{1001, 1001}, PixelType::float32}, {8, 8}, {8, 8}}, 4008192, 8 * 4008004 + 128},
  }));
  const Capacity capacity = plan_capacity(geometry, {}, {false, std::uint64_t{16} << 30, max_buffer_bytes});
  CHECK(capacity.slot_count * slot_bytes + padding_bytes <= max_buffer_bytes);
}

}  // namespace driftd
