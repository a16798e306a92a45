driftd_add_component(
  SOURCES
    energy_scan.cpp
    saved_scan.cpp
    stored_transforms.cpp
  DEPENDS daemon/processing)
