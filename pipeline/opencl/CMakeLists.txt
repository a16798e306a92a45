driftd_add_component(
  SOURCES
    buffer_pool.cpp
    device_context.cpp
    device_selection.cpp
    fft.cpp
    opencl.cpp
    profiler.cpp
    program_cache.cpp
  DEPENDS pipeline/core
  LIBRARIES OpenCL::OpenCL)
embed_text(pipeline_opencl kernel_source LINE_DIRECTIVES FILES ${kernel_files})
