driftd_add_component(
  SOURCES
    correlator.cpp
    layer_separator.cpp
    periodicity.cpp
    pyramid.cpp
    refiner.cpp
    sift/feature_extractor.cpp
    sift/feature_matcher.cpp
  DEPENDS pipeline/opencl)
