# Checks that the library configures without the daemon's dependencies, and that the example builds and runs against the
# installed package.
set(scratch ${BUILD}/package_test)
file(REMOVE_RECURSE ${scratch})
set(CMAKE_EXECUTE_PROCESS_COMMAND_ERROR_IS_FATAL ANY)
set(configure ${CMAKE_COMMAND} -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER} --no-warn-unused-cli)

set(daemon_packages Catch2 CLI11 cppzmq HDF5 nlohmann_json PkgConfig spdlog TIFF)
list(TRANSFORM daemon_packages REPLACE ".+" "-DCMAKE_DISABLE_FIND_PACKAGE_\\0=ON")
execute_process(COMMAND ${configure} -S ${SOURCE} -B ${scratch}/library -DDRIFTD_BUILD_DAEMON=OFF ${daemon_packages})

execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --component library --prefix ${scratch}/prefix)
execute_process(COMMAND ${configure} -S ${SOURCE}/examples -B ${scratch}/example -DCMAKE_PREFIX_PATH=${scratch}/prefix)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${scratch}/example)
execute_process(COMMAND ${scratch}/example/align_series OUTPUT_VARIABLE output)
if(NOT output MATCHES "frame 3: aligned, shift 4.5, 1.5\n4 of 4 frames aligned")
  message(FATAL_ERROR "unexpected output of the example:\n${output}")
endif()
