#include <memory>

#include "daemon/cli/sender_arguments.hpp"
#include "daemon/readers/scan.hpp"

namespace driftd {
namespace {

struct ReplayArguments {
  std::string file;
  SenderArguments sender;
};

int replay_scan(const ReplayArguments& arguments) {
  const DatasetUrl url = parse_dataset_url(arguments.file, std::filesystem::current_path());
  const Scan scan = open_scan(url);
  const std::int64_t frame_count = std::ssize(scan.entries);
  arguments.sender.send_series({.name = url.file.stem(), .frame_count = frame_count}, [&](std::int64_t frame_number) {
    Frame frame = scan.read_entry(scan.entries[frame_number]);
    if (url.slice.step > 1) frame.number = frame_number;  // skipped numbers would count as missing frames
    return frame;
  });
  return 0;
}

}  // namespace

void add_replay_command(CLI::App& program, int& exit_status) {
  const auto arguments = std::make_shared<ReplayArguments>();
  CLI::App& command = *program.add_subcommand("replay", "Send a saved scan as a stream");
  command.add_option("FILE", arguments->file, "A scan, in any format that `process` accepts")->required();
  arguments->sender.add_options(command);
  command.callback([arguments, &exit_status] { exit_status = replay_scan(*arguments); });
}

}  // namespace driftd
