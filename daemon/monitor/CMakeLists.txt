driftd_add_component(
  SOURCES
    address.cpp
    drift_history.cpp
    live_view.cpp
    monitor_settings.cpp
    result_publisher.cpp
    server.cpp
    status_format.cpp
    thumbnail.cpp
  DEPENDS daemon/stream
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::httplib)

embed_text(daemon_monitor monitor_page FILES page/page.html)
embed_text(daemon_monitor monitor_script FILES page/page.js)
embed_text(daemon_monitor monitor_style FILES page/page.css)
