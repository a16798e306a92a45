driftd_add_component(
  SOURCES
    batch_processor.cpp
    capacity.cpp
    executor.cpp
    frame_uploader.cpp
    in_flight_frame.cpp
    pipeline.cpp
    series_session.cpp
    warm_up.cpp
  DEPENDS pipeline/registration pipeline/preprocessing pipeline/concurrency)
