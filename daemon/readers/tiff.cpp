// Greyscale TIFF through libtiff: strips or tiles, any compression that it supports, either byte order, BigTIFF.
#include <fcntl.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <format>
#include <stdexcept>

#include "daemon/readers/formats.hpp"
#include "daemon/readers/stored_pixels.hpp"
#include "pipeline/concurrency/bounded_queue.hpp"

namespace driftd {
namespace {

class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), record_error, &error_);
    // Cameras add private tags, and each one would be a warning.
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    // "m" disables mmap: a file truncated while mapped would raise SIGBUS.
    tiff_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
    check_success(tiff_ != nullptr);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  TIFF* get_handle() const { return tiff_.get(); }

  void check_success(bool succeeded) const {
    if (!succeeded) throw std::runtime_error(std::format("the TIFF is damaged or cannot be decoded: {}", error_));
  }

  template <class Value>
  Value get_tag(ttag_t tag, Value default_value = {}) const {
    TIFFGetField(get_handle(), tag, &default_value);
    return default_value;
  }

  // Returns false if the current page is the last.
  bool read_next_page() const {
    if (TIFFLastDirectory(get_handle()) != 0) return false;
    check_success(TIFFReadDirectory(get_handle()) != 0);
    return true;
  }

 private:
  static int record_error(TIFF* /*tiff*/, void* error, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    *static_cast<std::string*>(error) = text.data();
    return 1;
  }

  std::string error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

// A libtiff handle has one current page, so each reading thread acquires its own handle.
class TiffHandlePool {
 public:
  TiffHandlePool(std::filesystem::path path, std::unique_ptr<TiffFile> initial_handle) : path_(std::move(path)) {
    release_handle(std::move(initial_handle));
  }

  std::unique_ptr<TiffFile> acquire_handle() {
    auto idle = idle_.try_pop();
    return idle ? *std::move(idle) : std::make_unique<TiffFile>(path_);
  }
  void release_handle(std::unique_ptr<TiffFile> file) { idle_.push(std::move(file)); }

 private:
  std::filesystem::path path_;
  BoundedQueue<std::unique_ptr<TiffFile>> idle_{SIZE_MAX};
};

struct TiffImage {
  std::uint64_t page_offset = 0;
  std::uint16_t plane = 0;
};

std::string_view get_tiff_description(const TiffFile& file) {
  return file.get_tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
}

// tifffile saves a stack of three or four frames as the planes of one colour page, and records the shape as JSON.
std::uint16_t count_tiff_planes(const TiffFile& file) {
  if (file.get_tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1 ||
      get_tiff_description(file).contains("\"truncated\": true")) {
    throw std::runtime_error("one page contains the whole stack; save it with one page per frame");
  }
  const auto plane_count = file.get_tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  const bool are_planes_frames = file.get_tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE &&
                                 (file.get_tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISBLACK ||
                                  get_tiff_description(file).starts_with("{\"shape\""));
  if (plane_count == 1 || are_planes_frames) return plane_count;
  throw std::runtime_error(std::format("the image has {} colours per pixel; save it as greyscale", plane_count));
}

// A bilevel (1-bit) image is unpacked to one byte per pixel.
PixelLayout read_tiff_layout(const TiffFile& file) {
  const auto bits_per_sample = file.get_tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const auto format = file.get_tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if ((bits_per_sample != 1 && bits_per_sample % 8 != 0) || format > SAMPLEFORMAT_VOID) {
    throw std::runtime_error(
        std::format("its pixels have {} bits in sample format {}; 1, 8, 16, 32 or 64 bits of "
                    "integers or floats can be read",
                    bits_per_sample, format));
  }
  const char integer_kind = format == SAMPLEFORMAT_INT ? 'i' : 'u';
  const std::size_t byte_count = (bits_per_sample + 7U) / 8;
  const auto type = find_pixel_type(format == SAMPLEFORMAT_IEEEFP ? 'f' : integer_kind, byte_count);
  if (!type || type == PixelType::float16) {
    throw std::runtime_error(
        std::format("this {}-byte pixel type is unsupported; use {}", byte_count, supported_pixel_types));
  }
  return {*type, make_checked_shape(file.get_tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                                    file.get_tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH))};
}

void unpack_tiff_row(const std::byte* stored, bool is_bilevel, std::span<std::byte> row) {
  if (!is_bilevel) {
    std::memcpy(row.data(), stored, row.size());
    return;
  }
  for (std::size_t index = 0; index < row.size(); ++index)
    row[index] = (stored[index / 8] >> (7 - index % 8)) & std::byte{1};
}

// A strip is treated as a tile as wide as the image.
void read_tiff_pixels(const TiffFile& file, const PixelLayout& layout, std::uint16_t plane,
                      std::span<std::byte> pixels) {
  TIFF* tiff = file.get_handle();
  const auto row_count = static_cast<std::uint32_t>(layout.shape.row_count);
  const auto column_count = static_cast<std::uint32_t>(layout.shape.column_count);
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const bool is_bilevel = file.get_tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE, 1) == 1;
  const Shape tile =
      is_tiled ? make_checked_shape(file.get_tag<std::uint32_t>(TIFFTAG_TILELENGTH),
                                    file.get_tag<std::uint32_t>(TIFFTAG_TILEWIDTH))
               : make_checked_shape(std::min(row_count, file.get_tag(TIFFTAG_ROWSPERSTRIP, row_count)), column_count);
  const std::size_t element_size = get_stored_element_bytes(layout.type);
  const std::size_t stride = is_bilevel ? (tile.column_count + 7) / 8 : tile.column_count * element_size;
  const bool is_in_place = !is_tiled && !is_bilevel;
  std::vector<std::byte> stored(is_in_place ? 0 : stride * tile.row_count);
  for (std::uint32_t top = 0; top < row_count; top += tile.row_count) {
    const std::size_t height = std::min<std::size_t>(tile.row_count, row_count - top);
    const auto size = static_cast<tmsize_t>(stride * height);
    for (std::uint32_t left = 0; left < column_count; left += tile.column_count) {
      const auto tile_origin = pixels.subspan((std::size_t{top} * column_count + left) * element_size);
      std::byte* target = is_in_place ? tile_origin.data() : stored.data();
      file.check_success(size ==
                         (is_tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), target, size)
                                   : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), target, size)));
      const std::size_t row_bytes = std::min<std::size_t>(tile.column_count, column_count - left) * element_size;
      for (std::size_t row = 0; !is_in_place && row < height; ++row) {
        unpack_tiff_row(&stored[row * stride], is_bilevel,
                        tile_origin.subspan(row * column_count * element_size, row_bytes));
      }
    }
  }
}

// Above 4 GB, ImageJ writes a TIFF directory for the first frame only; the other frames follow it contiguously.
std::optional<Scan> open_imagej_stack(const TiffFile& tiff, const std::filesystem::path& path) {
  constexpr std::string_view key = "\nimages=";
  const std::string_view description = get_tiff_description(tiff);
  const std::size_t key_index = description.find(key);
  const bool is_uncompressed = tiff.get_tag<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
  if (!description.starts_with("ImageJ=") || key_index == std::string_view::npos || !is_uncompressed)
    return std::nullopt;
  const std::uint64_t frame_count = std::strtoull(description.data() + key_index + key.size(), nullptr, 10);
  if (frame_count <= 1 || count_tiff_planes(tiff) != 1) return std::nullopt;
  PixelLayout layout = read_tiff_layout(tiff);
  layout.is_big_endian = TIFFIsBigEndian(tiff.get_handle()) != 0;
  const std::uint64_t offset = TIFFGetStrileOffset(tiff.get_handle(), 0);
  const auto file = std::make_shared<const File>(path, O_RDONLY);
  validate_frames_in_file(*file, offset, layout, frame_count);
  return make_sample_scan(frame_count, [=](std::size_t index) {
    return Frame{.raw = read_frame(*file, offset + index * layout.get_byte_count(), layout)};
  });
}

}  // namespace

Scan open_tiff(const std::filesystem::path& path) {
  auto file = std::make_unique<TiffFile>(path);
  if (TIFFLastDirectory(file->get_handle()) != 0) {
    if (auto stack = open_imagej_stack(*file, path)) return *std::move(stack);
  }
  const auto images = std::make_shared<std::vector<TiffImage>>();
  for (bool has_page = true; has_page && images->size() <= max_scan_frame_count; has_page = file->read_next_page()) {
    if ((file->get_tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0) continue;  // a thumbnail
    const std::uint16_t plane_count = count_tiff_planes(*file);
    for (std::uint16_t plane = 0; plane < plane_count; ++plane)
      images->push_back({TIFFCurrentDirOffset(file->get_handle()), plane});
  }
  const auto handle_pool = std::make_shared<TiffHandlePool>(path, std::move(file));
  return make_sample_scan(images->size(), [handle_pool, images](std::size_t index) {
    const TiffImage image = images->at(index);
    std::unique_ptr<TiffFile> tiff = handle_pool->acquire_handle();
    tiff->check_success(TIFFSetSubDirectory(tiff->get_handle(), image.page_offset) != 0);
    const PixelLayout layout = read_tiff_layout(*tiff);
    Frame frame{.raw = make_frame(layout, [&](auto pixels) { read_tiff_pixels(*tiff, layout, image.plane, pixels); })};
    handle_pool->release_handle(std::move(tiff));
    return frame;
  });
}

}  // namespace driftd
