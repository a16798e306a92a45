#include "tests/end_to_end/daemon_fixture.hpp"

#include <hdf5.h>
#include <httplib.h>

#include <csignal>

namespace driftd {

Frame make_uniform_frame(int number, int value, FrameKind kind, Shape shape) {
  return {.raw = make_raw_frame(PixelType::uint16, shape, std::vector<std::uint16_t>(shape.get_pixel_count(), value)),
          .number = number,
          .kind = kind};
}

std::string make_uniform_npy(char value) {
  std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (48, 64), }";
  header.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + "\n" +
         std::string(small_shape.get_pixel_count(), value);
}

DoubleVector read_dataset_values(const std::filesystem::path& file, const std::string& dataset) {
  const hid_t file_id = H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  const hid_t dataset_id = H5Dopen2(file_id, dataset.c_str(), H5P_DEFAULT);
  const hid_t space_id = H5Dget_space(dataset_id);
  DoubleVector values(std::max<hssize_t>(H5Sget_simple_extent_npoints(space_id), 0));
  const herr_t read_status = H5Dread(dataset_id, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  H5Sclose(space_id);
  H5Dclose(dataset_id);
  H5Fclose(file_id);
  REQUIRE(read_status >= 0);
  return values;
}

DoubleVector read_frame_ids(const std::filesystem::path& file) {
  return read_dataset_values(file, "/entry/drift/frame_id");
}

DoubleVector read_first_pixels(const std::filesystem::path& file) {
  const DoubleVector pixels = read_dataset_values(file, "/entry/data/data");
  DoubleVector first_pixels = read_frame_ids(file);
  for (std::size_t row = 0; row < first_pixels.size(); ++row)
    first_pixels[row] = pixels.at(row * pixels.size() / first_pixels.size());
  return first_pixels;
}

DaemonFixture::DaemonFixture(const TestSettings& settings)
    : settings_{{"input.endpoint", sender.get_endpoint()},
                {"output.directory", "out"},
                {"monitor.listen", get_monitor_address()},
                {"monitor.control", "control"}} {
  configure(settings);
}

void DaemonFixture::configure(const TestSettings& changes) {
  for (const auto& [key, value] : changes) settings_[key] = value;
  std::string yaml;
  std::string section;
  for (const auto& [key, value] : settings_) {
    const std::size_t dot = key.find('.');
    if (key.substr(0, dot) != section) yaml += (section = key.substr(0, dot)) + ":\n";
    yaml.append("  ").append(key.substr(dot + 1)).append(": ").append(value).append("\n");
  }
  directory.write_file(get_config_path(), yaml);
}

void DaemonFixture::start(std::vector<std::string> environment) {
  environment.insert(environment.end(), {DRIFTD_PROGRAM, "run", get_config_path()});
  daemon.emplace(std::move(environment));
  wait_for_status("/ready", true);
}

int DaemonFixture::stop() {
  kill(daemon->get_pid(), SIGTERM);
  const int status = daemon->wait();
  UNSCOPED_INFO(daemon->read_output());
  return status;
}

void DaemonFixture::send_event(const Event& event) {
  const Frame* frame = std::get_if<Frame>(&event);
  REQUIRE(sender.send(frame ? make_array_message(*frame) : make_stins_message(event)));
}

void DaemonFixture::send_numbered_frames(int first_number, int frame_count) {
  for (int number = first_number; number < first_number + frame_count; ++number)
    send_event(make_uniform_frame(number, 100 + number));
}

ProgramResult DaemonFixture::run_ctl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"ctl", "--monitor", get_monitor_address()});
  return run_driftd(std::move(arguments));
}

nlohmann::json DaemonFixture::get_status() const {
  const httplib::Result response = httplib::Client("127.0.0.1", port).Get("/status");
  if (!response) return nullptr;
  nlohmann::json status = nlohmann::json::parse(response->body);
  const auto get_count = [&](const char* name) { return status["frames"][name].get<std::uint64_t>(); };
  REQUIRE(get_count("in_flight") <= get_count("received"));
  REQUIRE(get_count("received") ==
          get_count("written") + get_count("calibration") + get_count("dropped") + get_count("in_flight"));
  return status;
}

nlohmann::json DaemonFixture::wait_for_status(const std::string& pointer, const nlohmann::json& expected) {
  nlohmann::json latest;
  const auto has_expected_value = [&] {
    return !latest.is_null() && latest.at(nlohmann::json::json_pointer(pointer)) == expected;
  };
  wait_until([&] {
    latest = get_status();
    return has_expected_value() || !daemon->is_running();
  });
  INFO(pointer << " should be " << expected << " in " << latest << "\n" << daemon->read_output());
  REQUIRE(has_expected_value());
  return latest;
}

std::vector<std::filesystem::path> DaemonFixture::list_output_files(const std::string& output_directory) const {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(directory / output_directory)) {
    if (entry.path().extension() == ".h5") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace driftd
