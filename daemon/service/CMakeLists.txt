driftd_add_component(
  SOURCES
    control_commands.cpp
    control_server.cpp
    control_socket.cpp
    health_monitor.cpp
    self_test.cpp
    service.cpp
    throughput_history.cpp
  DEPENDS daemon/processing pipeline/simulation)
