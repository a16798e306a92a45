driftd_add_component(
  SOURCES
    environment.cpp
    output_stage.cpp
    series_processor.cpp
    settings.cpp
    settings_change.cpp
  DEPENDS daemon/writer daemon/series daemon/monitor pipeline/execution)
