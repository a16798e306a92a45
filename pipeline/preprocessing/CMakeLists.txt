driftd_add_component(
  SOURCES
    normaliser.cpp
  DEPENDS pipeline/opencl)
