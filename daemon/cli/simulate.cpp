#include <memory>

#include "daemon/benchmark/simulated_series.hpp"
#include "daemon/cli/sender_arguments.hpp"

namespace driftd {
namespace {

struct SimulateArguments {
  SimulationOptions options;
  int seed = 1;
  SenderArguments sender;
};

int run_simulation(SimulateArguments& arguments) {
  arguments.options.seed = arguments.seed;
  const SimulatedSeries series(arguments.options);
  arguments.sender.send_series(series.make_series_start(), [&](std::int64_t frame_number) {
    return series.make_frame(static_cast<int>(frame_number));
  });
  return 0;
}

}  // namespace

void add_simulate_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<SimulateArguments>();
  SimulationOptions& options = arguments->options;
  CLI::App& command = *program.add_subcommand("simulate", "Send darks, flats and a synthetic drifting sample");
  command.add_option("--rows", options.shape.row_count, "Frame height in pixels")
      ->capture_default_str()
      ->check(make_range_validator(16, 16384));
  command.add_option("--columns", options.shape.column_count, "Frame width in pixels")
      ->capture_default_str()
      ->check(make_range_validator(16, 16384));
  command.add_option("-n,--frames", options.sample_count, "Sample frame count")
      ->capture_default_str()
      ->check(make_range_validator(1, 1e7));
  command.add_option("--darks", options.dark_count, "Leading dark frame count")
      ->capture_default_str()
      ->check(make_range_validator(0, 10000));
  command.add_option("--flats", options.flat_count, "Leading flat frame count")
      ->capture_default_str()
      ->check(make_range_validator(0, 10000));
  command.add_option("--step", options.drift_step, "Drift in pixels per frame")
      ->capture_default_str()
      ->check(make_range_validator(0, 1000));
  command.add_option("--dose", options.dose, "Open-beam counts per pixel")
      ->capture_default_str()
      ->check(make_range_validator(1, 50000));
  command
      .add_option("--distinct", options.distinct_frame_count,
                  "Number of frames to pre-render and repeat forwards and backwards, for high frame rates")
      ->check(make_range_validator(0, 10000));
  command.add_option("--seed", arguments->seed, "Random seed of the specimen, the drift and the noise")
      ->capture_default_str();
  arguments->sender.add_options(command);
  command.callback([arguments, &exit_status] { exit_status = run_simulation(*arguments); });
}

}  // namespace driftd
