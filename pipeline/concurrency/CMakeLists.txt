driftd_add_component(
  SOURCES
    thread_pool.cpp
  LIBRARIES Threads::Threads)
