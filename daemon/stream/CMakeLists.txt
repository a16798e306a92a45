driftd_add_component(
  SOURCES
    cbor.cpp
    decode.cpp
    encode.cpp
    header.cpp
    input_settings.cpp
    json_header.cpp
    json_repair.cpp
    message.cpp
    metadata_mapping.cpp
    module_assembly.cpp
    payload.cpp
    protocols/array.cpp
    protocols/dectris_start.cpp
    protocols/dectris_v1.cpp
    protocols/dectris_v2.cpp
    protocols/sls.cpp
    protocols/stins.cpp
    receiver.cpp
    sender.cpp
    sender_connection.cpp
    socket_reader.cpp
    tcp_socket.cpp
    zmtp_session.cpp
  DEPENDS daemon/events daemon/config daemon/codecs
  LIBRARIES cppzmq nlohmann_json::nlohmann_json PkgConfig::cbor)
