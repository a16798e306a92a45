#include <memory>
#include <print>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/progress_bar.hpp"
#include "daemon/offline/saved_scan.hpp"

namespace driftd {
namespace {

struct ProcessArguments {
  std::vector<std::string> inputs;
  std::string output_directory;
  std::string config_path;
  std::string dark;
  std::string flat;
  std::string mask;
  std::string transforms;
};

DatasetUrl parse_command_line_url(const std::string& text) {
  return parse_dataset_url(text, std::filesystem::current_path());
}

ConfigSection make_process_config(const ProcessArguments& arguments) {
  ConfigOverrides overrides;
  overrides.emplace_back("output.directory", std::filesystem::absolute(arguments.output_directory).string());
  for (const auto& [key, text] :
       {std::pair("correction.dark", arguments.dark), std::pair("correction.flat", arguments.flat),
        std::pair("correction.mask", arguments.mask)}) {
    if (!text.empty()) overrides.emplace_back(key, parse_command_line_url(text).to_string());
  }
  return arguments.config_path.empty() ? ConfigSection::parse("", "command line", overrides)
                                       : ConfigSection::load(arguments.config_path, overrides);
}

// Returns false if any frame was refused.
bool process_scan(const SavedScan& scan) {
  std::mutex mutex;
  std::vector<std::filesystem::path> files;
  const auto record_file = [&](const std::filesystem::path& file, std::int64_t /*frame_count*/) {
    const std::lock_guard lock(mutex);
    files.push_back(file);
  };
  SeriesProcessor processor(scan.get_settings(), {.on_finished = record_file});
  {
    ProgressBar progress_bar(static_cast<std::int64_t>(scan.get_sample_count()));
    scan.push_frames(processor, [&](std::size_t completed_count) {
      progress_bar.show_progress(static_cast<std::int64_t>(completed_count));
    });
  }
  for (const std::filesystem::path& file : files) std::print("{}\n", file.string());
  std::fflush(stdout);
  const FrameCounters counters = processor.get_counters();
  log_info("{} frames written, {} of them not aligned; {} refused", counters.written, counters.unaligned,
           counters.refused);
  return counters.refused == 0;
}

int run_process(const ProcessArguments& arguments) {
  std::vector<DatasetUrl> urls;
  urls.reserve(arguments.inputs.size());
  for (const std::string& input : arguments.inputs) urls.push_back(parse_command_line_url(input));
  std::optional<StoredTransforms> transforms;
  if (!arguments.transforms.empty()) transforms.emplace(arguments.transforms);
  bool is_complete = true;
  for_each_scan(urls, [&](const ScanInput& input) {
    is_complete &= process_scan(SavedScan(input, make_process_config(arguments), transforms));
  });
  return is_complete ? 0 : 1;
}

}  // namespace

void add_process_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<ProcessArguments>();
  CLI::App& command = *program.add_subcommand("process", "Correct and align saved scans");
  command
      .add_option("INPUT", arguments->inputs,
                  "HDF5, TIFF, EDF or npy: a file, FILE::/dataset, a directory or a pattern")
      ->required();
  command.add_option("-o,--output", arguments->output_directory, "Directory for the results")->required();
  command.add_option("-c,--config", arguments->config_path, "Settings file, as for `run`");
  command.add_option("--dark", arguments->dark, "Dark frames; overrides those of the scan and correction.dark");
  command.add_option("--flat", arguments->flat, "Flat frames; overrides those of the scan and correction.flat");
  command.add_option("--mask", arguments->mask, "Mask image; non-zero pixels are invalid");
  command.add_option("--transforms", arguments->transforms,
                     "An earlier result, whose transforms are applied frame by frame");
  command.callback([arguments, &exit_status] { exit_status = run_process(*arguments); });
}

}  // namespace driftd
