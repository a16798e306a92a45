cmake_minimum_required(VERSION 4.4)
project(align_series LANGUAGES CXX)

find_package(driftd REQUIRED)
add_executable(align_series align_series.cpp)
target_link_libraries(align_series PRIVATE driftd::pipeline)
# For systems whose own C++ runtime is older than the compiler's.
target_link_options(align_series PRIVATE -static-libstdc++)
