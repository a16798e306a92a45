find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)

# So that the library can be linked into a shared object.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

set(components core concurrency opencl preprocessing resampling estimation selection registration execution)
foreach(component IN LISTS components ITEMS simulation)
  add_subdirectory(${component})
endforeach()

add_library(pipeline INTERFACE)
add_library(driftd::pipeline ALIAS pipeline)
target_link_libraries(pipeline INTERFACE pipeline_execution)
target_compile_features(pipeline INTERFACE cxx_std_23)
target_sources(pipeline INTERFACE FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES
  core/affine_transform.hpp
  core/device_error.hpp
  core/device_info.hpp
  core/enum_names.hpp
  core/frame_result.hpp
  core/image.hpp
  core/pixel_type.hpp
  core/processing_options.hpp
  core/registration_result.hpp
  core/tuning.hpp
  execution/pipeline.hpp
  execution/series_session.hpp
  opencl/device_selection.hpp)

include(CMakePackageConfigHelpers)
list(TRANSFORM components PREPEND pipeline_)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/driftd)
install(TARGETS pipeline ${components} EXPORT driftd-targets
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/driftd COMPONENT library
  FILE_SET HEADERS DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/driftd COMPONENT library)
install(EXPORT driftd-targets NAMESPACE driftd:: DESTINATION ${package_directory} COMPONENT library)
write_basic_package_version_file(driftd-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_SOURCE_DIR}/cmake/driftd-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/driftd-config-version.cmake
  DESTINATION ${package_directory} COMPONENT library)
