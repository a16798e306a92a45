// Reader throughput per file format, from a stack in the page cache to raw frames in memory.
#include <fcntl.h>
#include <tiffio.h>

#include <algorithm>
#include <format>

#include "daemon/benchmark/workload.hpp"
#include "daemon/calibration/calibration_files.hpp"
#include "daemon/readers/scan.hpp"
#include "daemon/writer/dataset_compression.hpp"

namespace driftd {
namespace {

using BenchmarkStack = std::span<const RawFrame>;

// `make_header` maps a frame index to the bytes that precede the frame.
void save_with_headers(const std::filesystem::path& path, BenchmarkStack stack,
                       const std::function<std::string(std::size_t)>& make_header) {
  const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  for (std::size_t index = 0; index < stack.size(); ++index) {
    const std::string text = make_header(index);
    file.write(file.size(), std::as_bytes(std::span(text)));
    file.write(file.size(), stack[index].bytes);
  }
}

void save_npy(const std::filesystem::path& path, BenchmarkStack stack) {
  const std::string description = std::format("{{'descr': '<u2', 'fortran_order': False, 'shape': ({}, {}, {})}}",
                                              stack.size(), stack[0].shape.row_count, stack[0].shape.column_count);
  const std::string header = std::format("\x93NUMPY\1{0}{1:c}{0}{2}", '\0', description.size(), description);
  save_with_headers(path, stack, [&](std::size_t index) { return index == 0 ? header : ""; });
}

void save_edf(const std::filesystem::path& path, BenchmarkStack stack) {
  save_with_headers(path, stack, [&](std::size_t /*index*/) {
    return std::format("{{\nByteOrder = LowByteFirst;\nDataType = UnsignedShort;\nDim_1 = {};\nDim_2 = {};\n}}\n",
                       stack[0].shape.column_count, stack[0].shape.row_count);
  });
}

void save_tiff(const std::filesystem::path& path, BenchmarkStack stack, int compression) {
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFOpen(path.c_str(), "w8"), TIFFClose);
  for (const RawFrame& frame : stack) {
    for (const auto& [tag, value] : {std::pair(TIFFTAG_IMAGELENGTH, frame.shape.row_count),
                                     {TIFFTAG_IMAGEWIDTH, frame.shape.column_count},
                                     {TIFFTAG_BITSPERSAMPLE, 16},
                                     {TIFFTAG_COMPRESSION, compression},
                                     {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK}}) {
      if (!tiff || TIFFSetField(tiff.get(), tag, value) == 0) throw std::runtime_error("cannot write " + path.string());
    }
    std::vector<std::byte> pixels(frame.bytes.begin(), frame.bytes.end());
    TIFFWriteEncodedStrip(tiff.get(), 0, pixels.data(), std::ssize(pixels));
    TIFFWriteDirectory(tiff.get());
  }
}

void save_hdf5(const std::filesystem::path& path, BenchmarkStack stack, ChunkCompression compression) {
  const File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  const Shape shape = stack[0].shape;
  const DatasetSpec spec{"/data",
                         PixelType::uint16,
                         {static_cast<std::uint64_t>(shape.row_count), static_cast<std::uint64_t>(shape.column_count)}};
  Hdf5LayoutBuilder layout;
  write_compressed_dataset(layout, file, spec, stack.size(), compression,
                           [&](std::uint64_t row_index, std::span<std::byte> bytes) {
                             std::ranges::copy(stack[row_index].bytes, bytes.begin());
                           });
  layout.finish().save(file);
}

}  // namespace

BenchmarkRows run_reader_benchmark(const BenchmarkSetup& setup) {
  const Workload workload(setup.shape);
  const BenchmarkStack stack =
      std::span(workload.get_exposures()).first(std::min<std::size_t>(workload.get_exposures().size(), 32));
  const std::filesystem::path path = setup.scratch_directory / "stack";
  BenchmarkRows rows;
  const auto measure_row = [&](const std::string& name, const std::function<void()>& read_stack) {
    const Stopwatch stopwatch;
    double frame_count = 0;
    for (; stopwatch.get_elapsed_seconds() < setup.duration_seconds / 2;
         frame_count += static_cast<double>(stack.size()))
      read_stack();
    rows.push_back({name, setup.shape, stopwatch.get_elapsed_seconds() * 1000 / frame_count});
  };
  const auto read_frames = [&] {
    const Scan scan = open_scan({path});
    scan.for_each_frame(scan.entries, [](const Frame& /*frame*/) {});
  };

  save_npy(path, stack);
  std::vector<std::byte> buffer(stack[0].bytes.size());
  measure_row("read: bare, one thread", [&] {
    const File file(path, O_RDONLY);
    for (std::size_t index = 0; index < stack.size(); ++index) file.read(index * buffer.size(), buffer);
  });
  measure_row("read: npy", read_frames);
  measure_row("read and reduce: mean", [&] { load_calibration({.dark = {{path}}}); });
  measure_row(std::format("read and reduce: median of {}", stack.size()),
              [&] { load_calibration({.flat = {{path}}}); });
  save_edf(path, stack);
  measure_row("read: EDF", read_frames);
  for (const auto& [name, compression] :
       {std::pair("read: TIFF", COMPRESSION_NONE), {"read: TIFF, deflate", COMPRESSION_ADOBE_DEFLATE}}) {
    save_tiff(path, stack, compression);
    measure_row(name, read_frames);
  }
  for (const auto compression : {ChunkCompression::none, ChunkCompression::bitshuffle_lz4, ChunkCompression::deflate}) {
    save_hdf5(path, stack, compression);
    measure_row(compression == ChunkCompression::none ? "read: HDF5"
                                                      : std::format("read: HDF5, {}", get_enum_name(compression)),
                read_frames);
  }
  return rows;
}

}  // namespace driftd
