find_package(Catch2 REQUIRED)
include_directories(${PROJECT_SOURCE_DIR})

# add_test_program(NAME SOURCES FILE... LIBRARIES TARGET...)
# Builds NAME_tests. Each *_test.cpp becomes a CTest entry, selected by the tag that Catch2 derives from the file name
# and labelled with its directories: `ctest -L estimation`.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${arg_LIBRARIES} Catch2::Catch2WithMain)
  set_property(TARGET ${name}_tests PROPERTY UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET source STEM stem)
    string(REPLACE / _ unity_group ${directory})
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${unity_group})
    if(stem MATCHES "(.*)_test$")
      set(test ${directory}/${CMAKE_MATCH_1})
      string(REPLACE / ";" labels ${directory})
      add_test(NAME ${test} COMMAND ${name}_tests --filenames-as-tags --warn NoTests "[#${stem}]~[.]")
      set_tests_properties(${test} PROPERTIES LABELS "${labels}")
    endif()
  endforeach()
endfunction()

add_test_program(pipeline
  SOURCES
    pipeline/concurrency/concurrency_test.cpp
    pipeline/core/affine_transform_test.cpp
    pipeline/core/validation_test.cpp
    pipeline/estimation/correlator_test.cpp
    pipeline/estimation/feature_extractor_test.cpp
    pipeline/estimation/feature_matcher_test.cpp
    pipeline/estimation/layer_separator_test.cpp
    pipeline/estimation/pyramid_test.cpp
    pipeline/estimation/refiner_test.cpp
    pipeline/execution/capacity_test.cpp
    pipeline/execution/pipeline_test.cpp
    pipeline/opencl/device_context_test.cpp
    pipeline/opencl/device_selection_test.cpp
    pipeline/preprocessing/normaliser_test.cpp
    pipeline/resampling/resampler_test.cpp
    pipeline/selection/renewal_test.cpp
    pipeline/selection/takeover_test.cpp
    support/kernel_fixture.cpp
  LIBRARIES pipeline pipeline_simulation daemon_system)

add_test_program(accuracy
  SOURCES
    accuracy/baselines_test.cpp
    accuracy/conditions_test.cpp
    accuracy/patterns_test.cpp
    accuracy/references_test.cpp
    accuracy/run_pipeline.cpp
    accuracy/sparse_test.cpp
    accuracy/status_test.cpp
  LIBRARIES pipeline pipeline_simulation daemon_benchmark nlohmann_json::nlohmann_json)
target_compile_definitions(accuracy_tests PRIVATE DRIFTD_BASELINES="${CMAKE_CURRENT_SOURCE_DIR}/accuracy/baselines.json")

add_test_program(daemon
  SOURCES
    daemon/benchmark/simulated_series_test.cpp
    daemon/calibration/calibration_store_test.cpp
    daemon/calibration/calibrator_test.cpp
    daemon/calibration/reduction_test.cpp
    daemon/codecs/bitshuffle_lz4_test.cpp
    daemon/config/config_section_test.cpp
    daemon/events/beam_check_test.cpp
    daemon/monitor/live_view_test.cpp
    daemon/processing/settings_test.cpp
    daemon/series/sequencer_test.cpp
    daemon/series/stream_source_test.cpp
    daemon/service/throughput_history_test.cpp
    daemon/stream/dectris_protocols_test.cpp
    daemon/stream/input_settings_test.cpp
    daemon/stream/json_protocols_test.cpp
    daemon/stream/socket_reader_test.cpp
    daemon/stream/zmtp_session_test.cpp
    daemon/system/log_test.cpp
    daemon/writer/series_names_test.cpp
    daemon/writer/valid_area_test.cpp
  LIBRARIES daemon_benchmark)

add_test_program(end_to_end
  SOURCES
    end_to_end/calibration_test.cpp
    end_to_end/commands_test.cpp
    end_to_end/control_test.cpp
    end_to_end/daemon_fixture.cpp
    end_to_end/faults_test.cpp
    end_to_end/monitor_test.cpp
    end_to_end/program.cpp
    end_to_end/run_test.cpp
    end_to_end/sender_test.cpp
    end_to_end/soak.cpp
  LIBRARIES daemon_benchmark cppzmq HDF5::HDF5 nlohmann_json::nlohmann_json PkgConfig::httplib)

add_library(faulty_device MODULE support/faulty_device.cpp)
target_link_libraries(faulty_device PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(end_to_end_tests driftd faulty_device)
target_compile_definitions(end_to_end_tests PRIVATE
  DRIFTD_PROGRAM="$<TARGET_FILE:driftd>"
  DRIFTD_FAULTY_DEVICE="$<TARGET_FILE:faulty_device>"
  DRIFTD_SOURCE="${PROJECT_SOURCE_DIR}")

# Output files are verified with independent libraries: the distribution's h5py, silx and tifffile.
add_executable(writer_driver files/writer_driver.cpp)
target_link_libraries(writer_driver PRIVATE daemon_writer)
add_library(faulty_disk MODULE support/faulty_disk.cpp)
target_link_libraries(faulty_disk PRIVATE ${CMAKE_DL_LIBS})
foreach(module accounting disk_faults durability life_cycle process readers series_files)
  add_test(NAME files/${module} COMMAND /usr/bin/python3 -B -m unittest test_${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/files)
  set_tests_properties(files/${module} PROPERTIES
    LABELS files ENVIRONMENT
    "WRITER_DRIVER=$<TARGET_FILE:writer_driver>;DRIFTD=$<TARGET_FILE:driftd>;FAULTY_DISK=$<TARGET_FILE:faulty_disk>")
endforeach()

# Oclgrind detects the races and out-of-bounds accesses that PoCL hides.
# It does not know the intrinsics that LLVM emits when it inlines or optimises.
function(add_oclgrind_test name build_options)
  add_test(NAME oclgrind/${name} COMMAND oclgrind --check-api ${ARGN}
    --build-options "-cl-opt-disable -Dalways_inline=noinline ${build_options}" $<TARGET_FILE:pipeline_tests> [small])
  set_tests_properties(oclgrind/${name} PROPERTIES
    LABELS oclgrind ENVIRONMENT DRIFTD_DEVICE=oclgrind FAIL_REGULAR_EXPRESSION "Kernel:;OCLGRIND;Oclgrind - ")
endfunction()

if(NOT DRIFTD_SANITIZE)
  add_oclgrind_test(gpu_configuration "" --data-races --max-wgsize 64 --local-mem-size 16384)
  # Vector loads read past the end of a row on purpose and discard those lanes, so race detection is off.
  add_oclgrind_test(cpu_configuration "-ULANES -DLANES=16" --max-wgsize 1)

  add_test(NAME package COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
    -DCOMPILER=${CMAKE_CXX_COMPILER} -DGENERATOR=${CMAKE_GENERATOR} -P ${CMAKE_CURRENT_SOURCE_DIR}/package_test.cmake)
  set_tests_properties(package PROPERTIES LABELS package)
endif()

# The example is also built here, so that clang-tidy and the compiler's warnings cover it.
add_executable(align_series ${PROJECT_SOURCE_DIR}/examples/align_series.cpp)
target_link_libraries(align_series PRIVATE driftd::pipeline)

add_test(NAME layout COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_check_layout.py)
set_tests_properties(layout PROPERTIES LABELS scripts)

add_test(NAME packaging COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_packaging.py)
set_tests_properties(packaging PROPERTIES LABELS package ENVIRONMENT UNIT_DIRECTORY=${PROJECT_BINARY_DIR})

if(DRIFTD_FUZZ)
  foreach(name dataset_urls image_files lz4 messages)
    add_executable(fuzz_${name} fuzz/${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE daemon_readers daemon_series -fsanitize=fuzzer)
  endforeach()
endif()

get_property(all_tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${all_tests} PROPERTY TIMEOUT 900)
# The faulty device is preloaded ahead of the sanitizer's library, and PoCL's compiler sets its own signal stack.
set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT
  ASAN_OPTIONS=verify_asan_link_order=0:use_sigaltstack=0
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp:print_suppressions=0
  TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/races.supp:halt_on_error=1)
