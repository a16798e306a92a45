driftd_add_component(
  SOURCES
    candidate_search.cpp
    pattern_check.cpp
    registration_mask.cpp
    series_registrar.cpp
    witness.cpp
  DEPENDS pipeline/estimation pipeline/selection pipeline/resampling)
