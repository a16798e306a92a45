driftd_add_component(
  SOURCES
    counter_tracker.cpp
    event_queue.cpp
    open_series.cpp
    pattern_labeller.cpp
    reorder_buffer.cpp
    sequencer.cpp
    stream_source.cpp
  DEPENDS daemon/stream)
