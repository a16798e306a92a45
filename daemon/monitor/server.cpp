#include "daemon/monitor/server.hpp"

#include <httplib.h>

#include <monitor_page.hpp>
#include <monitor_script.hpp>
#include <monitor_style.hpp>

#include <format>
#include <nlohmann/json.hpp>

#include "daemon/monitor/status_format.hpp"

namespace driftd {
namespace {

using httplib::Request;
using httplib::Response;
using HandlerResponse = httplib::Server::HandlerResponse;

// Guards against DNS rebinding, in which a web site resolves its own name to loopback to read it through a browser.
bool is_localhost_or_ip_address(const std::string& host) {
  const std::string name = host.substr(0, host.rfind(':'));
  return name == "localhost" || name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string::npos;
}

HandlerResponse filter_request(const Request& request, Response& response, bool is_loopback) {
  if (request.method != "GET" && request.method != "HEAD") {
    response.status = 405;
    response.set_header("Allow", "GET, HEAD");
    response.set_content("The monitor is read-only; use driftd ctl.\n", "text/plain");
  } else if (is_loopback && !is_localhost_or_ip_address(request.get_header_value("Host"))) {
    response.status = 403;
    response.set_content("On loopback the Host header must be localhost or an IP address.\n", "text/plain");
  } else {
    return HandlerResponse::Unhandled;
  }
  return HandlerResponse::Handled;
}

void serve_thumbnail(const SharedThumbnail& thumbnail, Response& response) {
  if (!thumbnail) {
    response.status = 204;
    return;
  }
  const GreyLevels levels = to_grey_levels(thumbnail->image);
  response.set_header("X-Picture", std::format("{} {} {} {} {} {}", thumbnail->image.shape.row_count,
                                               thumbnail->image.shape.column_count, thumbnail->frame_shape.row_count,
                                               thumbnail->frame_shape.column_count, levels.low, levels.high));
  response.set_content(levels.bytes, "application/octet-stream");
}

void add_text_route(httplib::Server& server, const char* path, const std::string& content_type,
                    std::function<std::string()> get_body) {
  server.Get(path, [content_type, get_body = std::move(get_body)](const Request& /*request*/, Response& response) {
    response.set_content(get_body(), content_type);
  });
}

void add_routes(httplib::Server& server, const LiveView& view, const std::function<ServiceStatus()>& get_status) {
  add_text_route(server, "/", "text/html; charset=utf-8", [] { return std::string(monitor_page); });
  add_text_route(server, "/page.css", "text/css; charset=utf-8", [] { return std::string(monitor_style); });
  add_text_route(server, "/page.js", "text/javascript; charset=utf-8", [] { return std::string(monitor_script); });
  add_text_route(server, "/status", "application/json", [get_status] { return format_status_json(get_status()); });
  add_text_route(server, "/series", "application/json", [&view] { return format_series_json(view.get_snapshot()); });
  add_text_route(server, "/metrics", "text/plain; version=0.0.4",
                 [get_status] { return format_prometheus_metrics(get_status()); });
  server.Get("/healthz", [get_status](const Request& /*request*/, Response& response) {
    const ServiceStatus current_status = get_status();
    response.status = current_status.is_healthy() ? 200 : 503;
    response.set_content(std::format("{} {}\n", get_enum_name(current_status.state), current_status.error_message),
                         "text/plain; charset=utf-8");
  });
  for (const auto& route : {std::pair{"/picture/raw", &SeriesView::raw},
                            {"/picture/corrected", &SeriesView::corrected},
                            {"/picture/reference", &SeriesView::reference}}) {
    server.Get(route.first, [&view, member = route.second](const Request& /*request*/, Response& response) {
      serve_thumbnail(view.get_snapshot().*member, response);
    });
  }
}

// Another service may listen on the port and also have a /status.
bool is_status_json(const std::string& body) {
  const auto report = nlohmann::json::parse(body, nullptr, /*allow_exceptions=*/false);
  return report.contains("ready") && report.contains("healthy") && report.contains("state");
}

}  // namespace

MonitorServer::MonitorServer(const Address& address, const LiveView& view,
                             const std::function<ServiceStatus()>& get_status)
    : server_(std::make_unique<httplib::Server>()) {
  const bool is_loopback = address.host.starts_with("127.") || address.host == "localhost" || address.host == "::1";
  server_->set_pre_routing_handler([is_loopback](const Request& request, Response& response) {
    // Disable response compression, which takes httplib far longer than sending.
    const_cast<Request&>(request).headers.erase("Accept-Encoding");
    return filter_request(request, response, is_loopback);
  });
  add_routes(*server_, view, get_status);
  server_->set_default_headers({{"Cache-Control", "no-store"},
                                {"Content-Security-Policy", "default-src 'self'; img-src data:"},
                                {"X-Content-Type-Options", "nosniff"}});
  // An open connection occupies a thread of httplib's small pool.
  server_->set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(1).set_write_timeout(2);
  // httplib's default, SO_REUSEPORT, would let a second daemon share the port.
  server_->set_socket_options([](int socket) {
    const int enabled = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
  });
  errno = EADDRNOTAVAIL;
  if (!server_->bind_to_port(address.host, address.port)) {
    throw std::runtime_error(std::format("monitor.listen: cannot listen on {}: {}; set another address, or none",
                                         address.to_string(), std::generic_category().message(errno)));
  }
  thread_ = std::jthread([this] { server_->listen_after_bind(); });
  while (!server_->is_running()) std::this_thread::yield();  // until then, `stop` would do nothing
}

MonitorServer::~MonitorServer() { server_->stop(); }

std::string fetch_status(const Address& address) {
  httplib::Client client(address.host, address.port);
  client.set_connection_timeout(5);
  const httplib::Result response = client.Get("/status");
  if (!response || response->status != 200 || !is_status_json(response->body)) {
    throw std::runtime_error(
        std::format("no driftd responds at {}; is it running, and is that its monitor.listen?", address.to_string()));
  }
  return response->body;
}

}  // namespace driftd
