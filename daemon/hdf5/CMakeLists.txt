driftd_add_component(
  SOURCES
    dataset_spec.cpp
    file_image.cpp
    filters.cpp
    image_dataset.cpp
    input_file.cpp
    layout_builder.cpp
    library.cpp
    memory_driver.cpp
    virtual_sources.cpp
  DEPENDS daemon/system daemon/codecs
  LIBRARIES HDF5::HDF5)
