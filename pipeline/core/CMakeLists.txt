driftd_add_component(
  SOURCES
    affine_transform.cpp
    image.cpp
    processing_options.cpp
    pyramid_geometry.cpp
    validation.cpp
  LIBRARIES $<BUILD_LOCAL_INTERFACE:Eigen3::Eigen>)
