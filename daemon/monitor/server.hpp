// The monitor's read-only HTTP server, and its client.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "daemon/events/service_status.hpp"
#include "daemon/monitor/address.hpp"
#include "daemon/monitor/live_view.hpp"

namespace httplib {
class Server;
}

namespace driftd {

class MonitorServer {
 public:
  // Throws if the address cannot be bound. `get_status` is called from the server's threads.
  MonitorServer(const Address& address, const LiveView& view, const std::function<ServiceStatus()>& get_status);
  ~MonitorServer();
  MonitorServer(const MonitorServer&) = delete;
  MonitorServer& operator=(const MonitorServer&) = delete;

 private:
  std::unique_ptr<httplib::Server> server_;
  std::jthread thread_;
};

// Returns the body of GET /status. Throws if no driftd responds at `address`.
std::string fetch_status(const Address& address);

}  // namespace driftd
