#pragma once

#include <cstddef>
#include <cstdint>

#include "pipeline/core/enum_names.hpp"

namespace driftd {

// The numeric types of streams, files and frames. The pipeline takes those up to float64; see get_widened_type.
enum class PixelType { uint8, uint16, uint32, int8, int16, int32, float32, float64, uint64, int64, float16, packed12 };
constexpr auto get_enum_names(PixelType /*unused*/) {
  return make_name_list("uint8", "uint16", "uint32", "int8", "int16", "int32", "float32", "float64", "uint64", "int64",
                        "float16", "mono12p");
}

// The type to which pixels are converted for the pipeline; `type` itself if it needs no conversion.
constexpr PixelType get_widened_type(PixelType type) {
  switch (type) {
    case PixelType::uint64:
    case PixelType::int64:
      return PixelType::float64;
    case PixelType::float16:
      return PixelType::float32;
    case PixelType::packed12:
      return PixelType::uint16;
    default:
      return type;
  }
}

// Calls `visitor` with a zero of the C++ type of get_widened_type(type).
template <class Visitor>
constexpr decltype(auto) visit_pixel_type(PixelType type, Visitor&& visitor) {
  switch (get_widened_type(type)) {
    case PixelType::uint8:
      return visitor(std::uint8_t{});
    case PixelType::uint16:
      return visitor(std::uint16_t{});
    case PixelType::uint32:
      return visitor(std::uint32_t{});
    case PixelType::int8:
      return visitor(std::int8_t{});
    case PixelType::int16:
      return visitor(std::int16_t{});
    case PixelType::int32:
      return visitor(std::int32_t{});
    case PixelType::float32:
      return visitor(float{});
    default:
      return visitor(double{});
  }
}

// Of get_widened_type(type).
constexpr std::size_t get_bytes_per_pixel(PixelType type) {
  return visit_pixel_type(type, [](auto zero) { return sizeof zero; });
}

}  // namespace driftd
