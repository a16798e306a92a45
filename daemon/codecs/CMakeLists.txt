driftd_add_component(
  SOURCES
    bit_planes.cpp
    bitshuffle_lz4.cpp
    chunk_codec.cpp
    pixel_conversion.cpp
  DEPENDS pipeline/core
  LIBRARIES PkgConfig::compression)

vectorise_sources(chunk_codec.cpp pixel_conversion.cpp)
