# Global, because the tests link some of these too.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
find_package(CLI11 REQUIRED)
find_package(cppzmq REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(TIFF REQUIRED)
pkg_check_modules(cbor REQUIRED IMPORTED_TARGET libcbor)
pkg_check_modules(compression REQUIRED IMPORTED_TARGET libdeflate liblz4)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

foreach(component system events config codecs hdf5 stream series readers calibration writer monitor processing service
    offline benchmark cli)
  add_subdirectory(${component})
endforeach()
