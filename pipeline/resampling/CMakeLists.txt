driftd_add_component(
  SOURCES
    resampler.cpp
  DEPENDS pipeline/opencl)
