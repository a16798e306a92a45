#include "daemon/events/events.hpp"

namespace driftd {
namespace {

std::size_t estimate_metadata_bytes(const Metadata& metadata) {
  std::size_t total_bytes = 8192;  // an allowance for allocation overhead
  for (const auto& [key, value] : metadata) {
    const auto* text = std::get_if<std::string>(&value);
    total_bytes += 128 + key.size() + (text ? text->size() : 0);
  }
  return total_bytes;
}

}  // namespace

std::size_t estimate_memory_bytes(const Frame& frame) {
  if (frame.is_dropped) return sizeof frame;
  return estimate_metadata_bytes(frame.metadata) +
         frame.raw.shape.get_pixel_count() * get_bytes_per_pixel(frame.raw.type);
}

std::size_t estimate_memory_bytes(const Event& event) {
  if (const auto* frame = std::get_if<Frame>(&event)) return estimate_memory_bytes(*frame);
  const auto* start = std::get_if<SeriesStart>(&event);
  if (!start) return sizeof event;
  return estimate_metadata_bytes(start->metadata) + (start->mask ? start->mask->pixels.size() * sizeof(float) : 0);
}

}  // namespace driftd
