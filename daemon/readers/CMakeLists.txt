driftd_add_component(
  SOURCES
    dataset_url.cpp
    edf.cpp
    file_pattern.cpp
    hdf5_scan.cpp
    nexus_metadata.cpp
    npy.cpp
    scan.cpp
    stored_pixels.cpp
    tiff.cpp
  DEPENDS daemon/events daemon/hdf5
  LIBRARIES TIFF::TIFF)
