cmake_minimum_required(VERSION 4.4)
project(driftd VERSION 0.1.0 DESCRIPTION "Live normalisation and drift correction of detector frames" LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "driftd needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Designated initialisers leave out the fields that keep their defaults.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# The program then runs on machines whose own C++ runtime is older than the compiler's.
add_link_options(-static-libstdc++)

set(DRIFTD_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
if(DRIFTD_SANITIZE)
  add_compile_options(-fsanitize=${DRIFTD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${DRIFTD_SANITIZE})
endif()

option(DRIFTD_FUZZ "Build the libFuzzer targets; needs clang" OFF)
if(DRIFTD_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()

option(DRIFTD_BUILD_DAEMON "Build the daemon and the tests; off builds only the pipeline library" ON)
option(BUILD_TESTING "Build the tests" ON)

# With CMAKE_UNITY_BUILD each directory is one translation unit, so its headers are parsed once.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

include(GNUInstallDirs)
include(cmake/component.cmake)
include(cmake/embed.cmake)
add_subdirectory(kernels)
add_subdirectory(pipeline)
if(NOT DRIFTD_BUILD_DAEMON)
  return()
endif()

add_subdirectory(daemon)
include(cmake/install.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
