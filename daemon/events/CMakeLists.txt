driftd_add_component(
  SOURCES
    beam_check.cpp
    events.cpp
  DEPENDS pipeline/core)
