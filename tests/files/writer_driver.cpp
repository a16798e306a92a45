// Drives the writer and the readers for the Python tests in this directory, which verify the files with independent
// libraries. Reads one JSON command per input line and prints one JSON reply per line.
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "daemon/calibration/calibration_files.hpp"
#include "daemon/readers/scan.hpp"
#include "daemon/writer/series_writer.hpp"

namespace driftd {
namespace {

using Json = nlohmann::json;

Metadata parse_metadata(const Json& values) {
  Metadata metadata;
  for (const auto& [key, value] : values.items()) {
    if (value.is_string()) metadata[key] = value.get<std::string>();
    if (value.is_number_integer()) metadata[key] = value.get<std::int64_t>();
    if (value.is_number_float()) metadata[key] = value.get<double>();
  }
  return metadata;
}

void append_pixels(std::ofstream& file, const Image& image) {
  file.write(reinterpret_cast<const char*>(image.pixels.data()), static_cast<std::streamsize>(image.pixels.size() * 4));
}

// Writes the frames as float32 to the file `command["to"]`, and returns their metadata.
Json read_scan(const Json& command) {
  const Scan scan = open_scan(parse_dataset_url(command.at("location").get<std::string>(), "."));
  std::ofstream file(command.at("to").get<std::string>(), std::ios::binary);
  Json frames = Json::array();
  scan.for_each_frame(scan.entries, [&](const Frame& frame) {
    append_pixels(file, to_image(frame.raw));
    frames.push_back({{"number", frame.number.value()},
                      {"kind", get_enum_name(frame.kind)},
                      {"shape", {frame.raw.shape.row_count, frame.raw.shape.column_count}},
                      {"angle", frame.acquisition.angle_deg.value_or(NAN)},
                      {"exposure", frame.acquisition.exposure_s.value_or(NAN)}});
  });
  return {{"frames", frames}};
}

class WriterDriver {
 public:
  Json run_command(const Json& command) {
    const std::string name = command.at("do");
    if (name == "read") return read_scan(command);
    if (name == "begin") begin_series(command);
    if (name == "frames") add_frames(command);
    if (name == "run") add_calibration_run(command);
    if (name == "settings") writer_.add_settings(command.at("text"));
    if (name == "absent") {
      writer_.add_absent_frames(
          {command.at("number"), 1, parse_enum_name<AbsenceReason>(command.at("reason").get<std::string>()).value()});
    }
    if (name == "end") writer_.end_series(command.value("missing", 0));
    if (name == "cancel_retries") writer_.cancel_retries();
    if (name == "drain") writer_.drain();
    return {{"written", written_count_.load()},
            {"leases", lease_count_.load()},
            {"trouble", writer_.get_status().error_message}};
  }

 private:
  void begin_series(const Json& command) {
    shape_ = {command.at("shape")[0], command.at("shape")[1]};
    next_number_ = 0;
    ConfigSection output_section = ConfigSection::parse(command.at("output").dump());
    const OutputSettings output = read_output_settings(output_section);
    writer_.begin_series({.start = {.name = command.value("name", ""),
                                    .frame_count = command.value("announced", 0),
                                    .acquisition = {.pixel_width_m = 5e-6},
                                    .metadata = parse_metadata(command.value("metadata", Json::object()))},
                          .options = {.correction = {.binning = {2, 1}}, .resample = output.resample},
                          .output = output,
                          .settings_yaml = "first: 1\n",
                          .device_name = "a device"});
  }

  // The pixels of frame n are n, n + 1, ..., and its shift is (n % 3, -(n % 2)).
  void add_frames(const Json& command) {
    const Metadata metadata = parse_metadata(command.value("metadata", Json::object()));
    next_number_ = command.value("first", next_number_);
    for (int remaining_count = command.at("count"); remaining_count > 0; --remaining_count, ++next_number_) {
      const auto image = std::make_shared<Image>(make_filled_image(shape_, 0));
      std::iota(image->pixels.begin(), image->pixels.end(), static_cast<float>(next_number_));
      ++lease_count_;
      const std::shared_ptr<const void> lease(nullptr, [this, image](const void*) { --lease_count_; });
      const Point shift{static_cast<double>(next_number_ % 3), static_cast<double>(-(next_number_ % 2))};
      FrameResult result{{shape_, image->pixels, lease},
                         {.transform = AffineTransform::make_translation(shift), .shift = shift, .reference_index = 0}};
      if (next_number_ == 0) result.new_reference = std::make_shared<ReferenceImage>(ReferenceImage{.image = *image});
      RawFrame raw = make_raw_frame(PixelType::uint8, {2, 3}, std::vector<std::uint8_t>(6, next_number_ % 256));
      raw.maximum_is_invalid = command.value("maximum_is_invalid", false);
      writer_.add_frame(
          {.raw = raw, .number = next_number_, .receive_time = std::chrono::system_clock::now(), .metadata = metadata},
          {std::make_shared<CalibrationSet>(calibration_set_)}, std::move(result));
    }
  }

  void add_calibration_run(const Json& command) {
    const CalibrationRole role = parse_enum_name<CalibrationRole>(command.at("role").get<std::string>()).value();
    const std::int64_t last_number = command.value("last", next_number_ + 1);
    calibration_set_.get_image(role) = std::make_shared<CalibrationImage>(
        CalibrationImage{.role = role,
                         .image = std::make_shared<Image>(make_filled_image(shape_, command.at("value"))),
                         .source = "a run",
                         .number_ranges = {{next_number_, next_number_}, {last_number, last_number}}});
    next_number_ = last_number + 1;
    writer_.add_calibration_run(calibration_set_.get_image(role));
  }

  Shape shape_;
  std::int64_t next_number_ = 0;
  CalibrationSet calibration_set_;
  std::atomic<std::int64_t> written_count_ = 0;
  std::atomic<int> lease_count_ = 0;
  SeriesWriter writer_{{.thread_count = 3,
                        .rest_delay = std::chrono::milliseconds(300),
                        .on_written = [this](std::int64_t frame_count, std::int64_t /*unaligned_count*/) {
                          written_count_ += frame_count;
                        }}};
};

}  // namespace
}  // namespace driftd

int main() try {
  std::signal(SIGXFSZ, SIG_IGN);  // the tests simulate a full disk with RLIMIT_FSIZE
  // Drop all capabilities, so that directory permissions also apply to root.
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> no_capabilities{};
  syscall(SYS_capset, &header, no_capabilities.data());
  driftd::WriterDriver driver;
  for (std::string line; std::getline(std::cin, line);) {
    driftd::Json reply;
    try {
      reply = driver.run_command(driftd::Json::parse(line));
    } catch (const std::exception& error) {
      reply = {{"error", error.what()}};
    }
    std::cout << reply.dump(-1, ' ', false, driftd::Json::error_handler_t::replace) << '\n' << std::flush;
  }
  return 0;
} catch (...) {
  return 1;
}
