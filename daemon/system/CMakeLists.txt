driftd_add_component(
  SOURCES
    file.cpp
    log.cpp
    signal_listener.cpp
    unix_socket.cpp
    version.cpp
  DEPENDS pipeline/core pipeline/concurrency
  LIBRARIES spdlog::spdlog PkgConfig::systemd)

set_property(SOURCE version.cpp PROPERTY COMPILE_DEFINITIONS DRIFTD_VERSION="${PROJECT_VERSION}")
