driftd_add_component(
  SOURCES
    config_section.cpp
    spelling.cpp
    yaml.cpp
  DEPENDS daemon/system
  LIBRARIES PkgConfig::yaml)
