// Command-line arguments shared by `bench` and `tune`.
#pragma once

#include "daemon/benchmark/benchmark.hpp"
#include "daemon/cli/commands.hpp"

namespace driftd {

struct BenchmarkArguments {
  std::string config_path;
  std::string device;
  std::string listen_address = "none";
  std::vector<std::string> sizes;
  double duration_seconds = 2;

  // Adds the options that set the fields of this object.
  void add_options(CLI::App& command);
  // Returns one setup per entry of `sizes`, or one with the default shape if `sizes` is empty.
  std::vector<BenchmarkSetup> make_setups() const;
};

}  // namespace driftd
