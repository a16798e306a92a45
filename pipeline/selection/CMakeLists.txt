driftd_add_component(
  SOURCES
    appraiser.cpp
    consensus_selection.cpp
    difference.cpp
    hidden_shift.cpp
    judge.cpp
    motion_tracker.cpp
    place_judge.cpp
    renewal.cpp
    takeover.cpp
    tile_votes.cpp
  DEPENDS pipeline/core)
