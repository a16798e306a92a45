// Writer throughput, from corrected frames in memory to a finished series on disk.

#include <algorithm>
#include <atomic>
#include <format>
#include <utility>

#include "daemon/benchmark/workload.hpp"
#include "daemon/system/file.hpp"
#include "daemon/writer/series_writer.hpp"
#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {
namespace {

std::vector<Image> make_normalised_exposures(const BenchmarkSetup& setup) {
  constexpr std::size_t distinct_frame_count = 8;
  const Workload workload(setup.shape);
  const auto calibration = workload.apply_simulated_calibration(setup.settings).calibration.calibration;
  std::vector<Image> images;
  for (const RawFrame& exposure : std::span(workload.get_exposures()).first(distinct_frame_count)) {
    Image& image = images.emplace_back(to_image(exposure));
    for (std::size_t index = 0; index < image.pixels.size(); ++index) {
      const float dark = calibration->dark->pixels[index];
      image.pixels[index] = (image.pixels[index] - dark) / (calibration->flat->pixels[index] - dark);
    }
  }
  return images;
}

// Baseline: each of `thread_count` threads appends raw pixels to a separate file.
BenchmarkRow measure_bare_write(const BenchmarkSetup& setup, const std::vector<Image>& images, std::int64_t frame_count,
                                int thread_count) {
  std::vector<File> files;
  files.reserve(thread_count);
  while (std::ssize(files) < thread_count) files.push_back(File::create_temporary(setup.scratch_directory));
  const Stopwatch stopwatch;
  parallel_for(thread_count, [&](std::size_t thread_index) {
    for (std::size_t frame_index = thread_index; std::cmp_less(frame_index, frame_count); frame_index += thread_count) {
      const auto bytes = std::as_bytes(std::span(images[frame_index % images.size()].pixels));
      files[thread_index].write(frame_index / thread_count * bytes.size(), bytes);
    }
    files[thread_index].sync();
  });
  return {std::format("write: bare, {} at a time", thread_count), setup.shape,
          stopwatch.get_elapsed_seconds() * 1000 / static_cast<double>(frame_count)};
}

BenchmarkRow measure_series_writer(const BenchmarkSetup& setup, const std::string& name, OutputSettings output,
                                   const std::vector<Image>& images, std::int64_t frame_count) {
  output.directory = setup.scratch_directory / "series";
  output.single_file_mib = 0;  // use part files, as a long series does
  std::atomic<std::int64_t> lost_count = frame_count;
  SeriesWriter writer({.thread_count = setup.settings.writer_thread_count,
                       .on_written = [&](std::int64_t written_count, std::int64_t) { lost_count -= written_count; }});
  writer.cancel_retries();  // fail instead of retrying if the disk is full
  const FrameCalibration calibration{std::make_shared<const CalibrationSet>()};
  const Stopwatch stopwatch;
  writer.begin_series({.output = output});
  for (std::int64_t frame_index = 0; frame_index < frame_count; ++frame_index) {
    writer.add_frame({.number = frame_index}, calibration, {{setup.shape, images[frame_index % images.size()].pixels}});
  }
  writer.end_series();
  writer.drain();
  BenchmarkRow row{.name = "write: " + name,
                   .shape = setup.shape,
                   .milliseconds = stopwatch.get_elapsed_seconds() * 1000 / static_cast<double>(frame_count),
                   .lost_count = lost_count};
  double total_bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(output.directory)) {
    total_bytes += entry.is_regular_file() ? static_cast<double>(entry.file_size()) : 0;
  }
  row.note = std::format("{:.2f} bytes per pixel",
                         total_bytes / static_cast<double>(frame_count * setup.shape.get_pixel_count()));
  std::filesystem::remove_all(output.directory);
  return row;
}

}  // namespace

BenchmarkRows run_writer_benchmark(const BenchmarkSetup& setup) {
  const std::vector<Image> images = make_normalised_exposures(setup);
  const auto free_bytes = static_cast<double>(std::filesystem::space(setup.scratch_directory).available);
  const double total_bytes = std::min(setup.duration_seconds * (1 << 30), free_bytes / 4);
  const auto frame_count = static_cast<std::int64_t>(
      std::max(4.0, total_bytes / static_cast<double>(setup.shape.get_pixel_count() * sizeof(float))));
  return {measure_bare_write(setup, images, frame_count, 1),
          measure_bare_write(setup, images, frame_count, 6),
          measure_series_writer(setup, "float32", {}, images, frame_count),
          measure_series_writer(setup, "uint16", {.range = ValueRange{0, 1.5}}, images, frame_count),
          measure_series_writer(setup, "float32, bslz4", {.compression = ChunkCompression::bitshuffle_lz4}, images,
                                frame_count),
          measure_series_writer(setup, "float32, deflate", {.compression = ChunkCompression::deflate}, images,
                                frame_count)};
}

}  // namespace driftd
