driftd_add_component(
  SOURCES
    absence_log.cpp
    columns.cpp
    commit_queue.cpp
    dataset_compression.cpp
    master_file.cpp
    master_trailer.cpp
    output_settings.cpp
    part_file.cpp
    part_index.cpp
    provenance.cpp
    recovery.cpp
    retry_policy.cpp
    scaling.cpp
    sender_metadata.cpp
    series_directory.cpp
    series_file.cpp
    series_writer.cpp
    slot_allocator.cpp
    space_reserve.cpp
    table.cpp
    transaction_builder.cpp
    valid_area.cpp
  DEPENDS daemon/calibration daemon/hdf5
  LIBRARIES nlohmann_json::nlohmann_json)

vectorise_sources(scaling.cpp)
