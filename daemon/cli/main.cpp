#include "daemon/cli/command_line.hpp"
#include "daemon/system/allocator.hpp"

int main(int argc, char** argv) {
  driftd::configure_allocator();
  return driftd::run_command_line(argc, argv);
}
