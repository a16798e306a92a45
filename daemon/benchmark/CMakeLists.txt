driftd_add_component(
  SOURCES
    accuracy.cpp
    host_to_host.cpp
    pipeline_run.cpp
    readers.cpp
    report.cpp
    series_evaluation.cpp
    simulated_series.cpp
    socket_to_file.cpp
    start.cpp
    streams.cpp
    workload.cpp
    writers.cpp
  DEPENDS daemon/service daemon/offline
  LIBRARIES cppzmq nlohmann_json::nlohmann_json TIFF::TIFF)
