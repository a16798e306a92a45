#include <print>

#include "daemon/cli/commands.hpp"
#include "daemon/writer/recovery.hpp"

namespace driftd {

void add_recover_command(CLI::App& program, int& exit_status) {
  const auto directory = std::make_shared<std::string>();
  CLI::App& command = *program.add_subcommand("recover", "Finish the series that a crash or power cut interrupted");
  command.add_option("DIRECTORY", *directory, "The output directory")->required()->check(CLI::ExistingDirectory);
  command.callback([directory, &exit_status] {
    const RecoveryResult result = recover_interrupted_series(*directory);
    for (const std::filesystem::path& file : result.recovered_files) std::println("{}", file.string());
    exit_status = result.failure_count == 0 ? 0 : 1;
  });
}

}  // namespace driftd
