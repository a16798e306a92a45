driftd_add_component(
  SOURCES
    bench.cpp
    benchmark_arguments.cpp
    check.cpp
    command_line.cpp
    ctl.cpp
    demo.cpp
    devices.cpp
    process.cpp
    progress_bar.cpp
    recover.cpp
    replay.cpp
    run.cpp
    sender_arguments.cpp
    simulate.cpp
    status.cpp
    tune.cpp
  DEPENDS daemon/benchmark
  LIBRARIES CLI11::CLI11 PkgConfig::systemd)

add_executable(driftd main.cpp)
target_include_directories(driftd PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(driftd PRIVATE daemon_cli)
