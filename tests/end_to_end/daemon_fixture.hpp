// Test fixture: a `driftd run` process, its settings file and a sender, on loopback.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "daemon/stream/encode.hpp"
#include "daemon/stream/sender.hpp"
#include "tests/end_to_end/program.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/free_port.hpp"
#include "tests/support/wait_until.hpp"

namespace driftd {

using DoubleVector = std::vector<double>;
// Maps dotted keys to YAML values.
using TestSettings = std::map<std::string, std::string>;

inline const TestSettings no_registration_settings{{"registration.model", "none"}};
inline constexpr Shape small_shape{48, 64};

// Every pixel is `value`.
Frame make_uniform_frame(int number, int value, FrameKind kind = FrameKind::sample, Shape shape = small_shape);

// An image of `small_shape` as a NumPy file.
std::string make_uniform_npy(char value);

// Reads a whole dataset with the HDF5 library, independently of driftd's readers.
DoubleVector read_dataset_values(const std::filesystem::path& file, const std::string& dataset);
// The first pixel of each corrected frame.
DoubleVector read_first_pixels(const std::filesystem::path& file);
DoubleVector read_frame_ids(const std::filesystem::path& file);

class DaemonFixture {
 public:
  explicit DaemonFixture(const TestSettings& settings = no_registration_settings);

  // Rewrites the settings file with `changes` applied.
  void configure(const TestSettings& changes);
  // Returns once the daemon is ready. `environment` holds NAME=VALUE.
  void start(std::vector<std::string> environment = {});
  // Sends SIGTERM and returns the exit status.
  int stop();

  void send_event(const Event& event);
  // Sends uniform frames whose pixel value is the frame number plus 100.
  void send_numbered_frames(int first_number, int frame_count);
  ProgramResult run_ctl(std::vector<std::string> arguments) const;

  // Returns null if the daemon does not respond. Asserts that the frame counts sum to `received`.
  nlohmann::json get_status() const;
  // Waits until the status has `expected` at the JSON pointer `pointer`, and returns that status.
  nlohmann::json wait_for_status(const std::string& pointer, const nlohmann::json& expected);

  std::filesystem::path get_config_path() const { return directory / "driftd.yaml"; }
  std::string get_monitor_address() const { return "127.0.0.1:" + std::to_string(port); }
  // Oldest first.
  std::vector<std::filesystem::path> list_output_files(const std::string& output_directory = "out") const;

  TemporaryDirectory directory;
  Sender sender;
  int port = find_free_port();
  std::optional<Program> daemon;

 private:
  TestSettings settings_;
};

}  // namespace driftd
