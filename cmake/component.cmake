# driftd_add_component(SOURCES FILE... [DEPENDS DIRECTORY...] [LIBRARIES TARGET...])
# Makes the current directory a static library: daemon/writer becomes daemon_writer. Its files may include only the
# DEPENDS directories and what those depend on; scripts/check_layout.py enforces that.
function(driftd_add_component)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SOURCES;DEPENDS;LIBRARIES")
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE directory)
  string(REPLACE / _ target ${directory})
  list(TRANSFORM arg_DEPENDS REPLACE / _)
  add_library(${target} STATIC ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE ${arg_DEPENDS} ${arg_LIBRARIES})
endfunction()

# For loops over pixels, which GCC vectorises only with these options.
function(vectorise_sources)
  set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS -O3 -fno-trapping-math)
endfunction()
