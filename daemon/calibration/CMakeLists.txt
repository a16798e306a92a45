driftd_add_component(
  SOURCES
    calibration_backup.cpp
    calibration_files.cpp
    calibration_set.cpp
    calibration_store.cpp
    calibrator.cpp
    correction_settings.cpp
    median_stack.cpp
    run_check.cpp
    run_reducer.cpp
  DEPENDS daemon/readers daemon/config)

vectorise_sources(median_stack.cpp run_reducer.cpp)
