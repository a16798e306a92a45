driftd_add_component(
  SOURCES
    accuracy_conditions.cpp
    microscope.cpp
    scenes.cpp
    synthetic_series.cpp
  DEPENDS pipeline/core)
