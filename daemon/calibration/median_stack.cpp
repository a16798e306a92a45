#include "daemon/calibration/median_stack.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <format>
#include <stdexcept>

#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {
namespace {

constexpr std::size_t median_tile_size = 32;
using MedianTile = std::array<float, median_tile_size>;
using SortingNetwork = std::vector<std::pair<std::uint16_t, std::uint16_t>>;

// Batcher's merge-exchange sort. The comparisons are data-independent, so they vectorise over a tile of pixels.
SortingNetwork make_sorting_network(std::size_t element_count) {
  SortingNetwork network;
  const std::size_t top_bit = std::bit_ceil(element_count) / 2;
  for (std::size_t bit = top_bit; bit > 0; bit /= 2) {
    for (std::size_t merge_bit = top_bit, expected_bit = 0, stride = bit; stride > 0;
         stride = merge_bit - bit, merge_bit /= 2, expected_bit = bit) {
      for (std::size_t index = 0; index + stride < element_count; ++index) {
        if ((index & bit) == expected_bit) network.emplace_back(index, index + stride);
      }
    }
  }
  return network;
}

void compare_exchange_tiles(MedianTile& lower, MedianTile& upper) {
  const MedianTile lower_input = lower;
  const MedianTile upper_input = upper;
  for (std::size_t lane = 0; lane < median_tile_size; ++lane) {
    lower[lane] = std::min(lower_input[lane], upper_input[lane]);
    upper[lane] = std::max(lower_input[lane], upper_input[lane]);
  }
}

void compute_band_medians(const std::vector<Image>& bands, const SortingNetwork& network, std::span<float> medians) {
  std::vector<MedianTile> tiles(bands.size());
  for (std::size_t first_index = 0; first_index < medians.size(); first_index += median_tile_size) {
    const std::size_t lane_count = std::min(median_tile_size, medians.size() - first_index);
    std::array<int, median_tile_size> valid_counts{};
    for (std::size_t layer = 0; layer < bands.size(); ++layer) {
      for (std::size_t lane = 0; lane < lane_count; ++lane) {
        const float value = bands[layer].pixels[first_index + lane];
        tiles[layer][lane] = std::isnan(value) ? INFINITY : value;  // sorts last
        valid_counts[lane] += std::isnan(value) ? 0 : 1;
      }
    }
    for (const auto& [lower, upper] : network) compare_exchange_tiles(tiles[lower], tiles[upper]);
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      const int valid_count = valid_counts[lane];
      medians[first_index + lane] =
          valid_count == 0 ? NAN : tiles[(valid_count - 1) / 2][lane] / 2 + tiles[valid_count / 2][lane] / 2;
    }
  }
}

// Defaults to /var/tmp, because /tmp is often a tmpfs.
File create_spill_file() {
  const char* tmpdir = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  return File::create_temporary(tmpdir != nullptr ? tmpdir : "/var/tmp");
}

}  // namespace

void MedianStack::add_frame(const RawFrame& frame) {
  if (layers_.size() == max_frame_count) {
    throw std::invalid_argument(std::format("a median takes at most {} frames", max_frame_count));
  }
  Layer layer{{.type = frame.type, .shape = frame.shape}};
  if (frame.bytes.size() <= available_bytes_) {
    // Copy the pixels: `frame` may own a buffer that the stream must reuse.
    layer.frame = make_raw_frame(frame.type, frame.shape, std::vector(frame.bytes.begin(), frame.bytes.end()));
    available_bytes_ -= frame.bytes.size();
  } else {
    try {
      if (!spill_file_) spill_file_ = create_spill_file();
      layer.offset = spill_file_->size();
      spill_file_->write(layer.offset, frame.bytes);
    } catch (const std::system_error& error) {
      throw std::invalid_argument(std::format("cannot spill median frames to disk; set TMPDIR: {}", error.what()));
    }
  }
  layer.frame.maximum_is_invalid = frame.maximum_is_invalid;
  layers_.push_back(std::move(layer));
}

Image MedianStack::read_band(const Layer& layer, std::size_t first_index, std::size_t pixel_count) const {
  const std::size_t element_size = get_bytes_per_pixel(layer.frame.type);
  RawFrame band{.type = layer.frame.type,
                .shape = {1, static_cast<int>(pixel_count)},
                .maximum_is_invalid = layer.frame.maximum_is_invalid};
  std::vector<std::byte> buffer;
  if (layer.frame.bytes.empty()) {
    buffer.resize(pixel_count * element_size);
    spill_file_->read(layer.offset + first_index * element_size, buffer);
    band.bytes = buffer;
  } else {
    band.bytes = layer.frame.bytes.subspan(first_index * element_size, pixel_count * element_size);
  }
  return to_image(band);
}

Image MedianStack::compute_median() const {
  constexpr std::size_t values_per_band = 1 << 20;
  Image image = make_filled_image(layers_.at(0).frame.shape, 0);
  const SortingNetwork network = make_sorting_network(layers_.size());
  const std::size_t band_size = std::clamp<std::size_t>(values_per_band / layers_.size(), 2048, 16384);
  parallel_for((image.pixels.size() + band_size - 1) / band_size, [&](std::size_t index) {
    const std::size_t first_index = index * band_size;
    const std::size_t pixel_count = std::min(band_size, image.pixels.size() - first_index);
    thread_local std::vector<Image> bands;
    bands.resize(layers_.size());
    std::ranges::transform(layers_, bands.begin(),
                           [&](const Layer& layer) { return read_band(layer, first_index, pixel_count); });
    compute_band_medians(bands, network, std::span(image.pixels).subspan(first_index, pixel_count));
  });
  return image;
}

}  // namespace driftd
