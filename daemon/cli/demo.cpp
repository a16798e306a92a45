#include <print>
#include <thread>

#include "daemon/benchmark/simulated_series.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/progress_bar.hpp"
#include "daemon/service/service.hpp"
#include "daemon/stream/encode.hpp"
#include "daemon/stream/sender.hpp"

namespace driftd {
namespace {

constexpr int max_demo_exposure_count = 50;
constexpr std::chrono::milliseconds demo_poll_interval{10};

struct DemoArguments {
  int frame_count = 100;
  int size = 512;
  std::string output_directory = "driftd-demo";
  std::string device = "auto";
  std::string listen_address = "none";
};

struct DemoStatistics {
  int frame_count = 0;
  double squared_error_sum = 0;
  double max_drift = 0;
  std::filesystem::path file;
};

Settings make_demo_settings(const DemoArguments& arguments, const std::string& endpoint) {
  const ConfigOverrides overrides{{"device", arguments.device},
                                  {"input.endpoint", endpoint},
                                  {"output.directory", arguments.output_directory},
                                  {"monitor.listen", arguments.listen_address}};
  return read_settings(ConfigSection::parse("", "demo", overrides));
}

// Sends `series` and waits until `frame_count` frames are written or dropped. Returns early if the service fails.
void send_demo_series(SimulatedSeries& series, Sender& sender, const Service& service, int frame_count) {
  ProgressBar progress_bar(frame_count);
  const auto is_busy = [&] {
    const ServiceStatus status = service.get_status();
    progress_bar.show_progress(static_cast<std::int64_t>(status.frames.written));
    return status.is_healthy() &&
           status.frames.written + status.frames.dropped < static_cast<std::uint64_t>(frame_count);
  };
  while (const std::optional<Event> event = series.generate_next_event()) {
    const Message message = make_stins_message(*event);
    while (is_busy() && !sender.send(message, demo_poll_interval)) {
    }
  }
  while (is_busy()) std::this_thread::sleep_for(demo_poll_interval);
}

int run_demo(const DemoArguments& arguments) {
  const SimulationOptions options{.shape = {arguments.size, arguments.size},
                                  .sample_count = arguments.frame_count,
                                  .distinct_frame_count = std::min(arguments.frame_count, max_demo_exposure_count)};
  std::print("Simulating {} darks, {} flats and {} frames of a drifting sample, {} x {} pixels.\n", options.dark_count,
             options.flat_count, options.sample_count, arguments.size, arguments.size);
  SimulatedSeries series(options);
  DemoStatistics statistics;
  ServiceHooks hooks;
  hooks.on_registered = [&](std::int64_t /*frame_number*/, const RegistrationResult& registration) {
    const AffineTransform& true_drift = series.get_true_drift(statistics.frame_count++);
    statistics.squared_error_sum +=
        std::pow(compute_rms_distance(registration.transform, true_drift, options.shape), 2);
    statistics.max_drift = std::max(statistics.max_drift, compute_rms_distance(true_drift, {}, options.shape));
  };
  hooks.on_finished = [&](const std::filesystem::path& file, std::int64_t /*frame_count*/) { statistics.file = file; };

  std::print("Starting the service; the first start on a device builds its kernels.\n");
  std::fflush(stdout);
  Sender sender;
  Service service(make_demo_settings(arguments, sender.get_endpoint()), hooks);
  service.start();
  send_demo_series(series, sender, service, options.sample_count);
  const double seconds = service.get_status().uptime_s;
  service.finish();

  const ServiceStatus status = service.get_status();
  const auto aligned_count = static_cast<int>(status.frames.written - status.frames.unaligned);
  std::print("device   {}\nrate     {:.1f} frames/s, socket to file\naligned  {} of {} frames\n", status.device.name,
             static_cast<double>(status.frames.written) / seconds, aligned_count, options.sample_count);
  std::print("error    {:.4f} px RMS against the true drift, which reaches {:.1f} px\nfile     {}\n",
             std::sqrt(statistics.squared_error_sum / statistics.frame_count), statistics.max_drift,
             statistics.file.string());
  return aligned_count == options.sample_count ? 0 : 1;
}

}  // namespace

void add_demo_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<DemoArguments>();
  CLI::App& command = *program.add_subcommand(
      "demo", "Run a simulated microscope through the service, and compare with the true drift");
  command.add_option("-n,--frames", arguments->frame_count, "Sample frame count")
      ->capture_default_str()
      ->check(make_range_validator(2, 1e6));
  command.add_option("--size", arguments->size, "Frame side in pixels")
      ->capture_default_str()
      ->check(make_range_validator(128, 8192));
  command.add_option("-o,--output", arguments->output_directory, "Directory for the result")->capture_default_str();
  command.add_option("--device", arguments->device, "OpenCL device, as for the `device` setting")
      ->capture_default_str();
  command.add_option("--listen", arguments->listen_address, "Address of the monitor page")->capture_default_str();
  command.callback([arguments, &exit_status] { exit_status = run_demo(*arguments); });
}

}  // namespace driftd
