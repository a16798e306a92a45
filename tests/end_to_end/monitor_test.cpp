#include <httplib.h>

#include <zmq.hpp>

#include "daemon/benchmark/simulated_series.hpp"
#include "daemon/monitor/status_format.hpp"
#include "tests/end_to_end/daemon_fixture.hpp"

namespace driftd {
namespace {

zmq::socket_t connect_subscriber(zmq::context_t& context, const std::string& endpoint) {
  zmq::socket_t socket(context, zmq::socket_type::sub);
  socket.set(zmq::sockopt::subscribe, "");
  socket.set(zmq::sockopt::rcvhwm, 1);
  socket.set(zmq::sockopt::rcvtimeo, 200);
  socket.connect(endpoint);
  return socket;
}

}  // namespace

TEST_CASE("the monitor is read-only, and its JSON, Prometheus and terminal outputs agree", "[monitor]") {
  DaemonFixture fixture;
  fixture.start();
  fixture.send_numbered_frames(5, 3);
  fixture.wait_for_status("/frames/written", 3);
  httplib::Client client("127.0.0.1", fixture.port);

  CHECK(client.Get("/healthz")->status == 200);
  CHECK_THAT(client.Get("/metrics")->body,
             ContainsSubstring("# TYPE driftd_frames_written_total counter\ndriftd_frames_written_total 3\n"));
  const nlohmann::json series = nlohmann::json::parse(client.Get("/series")->body);
  CHECK(series["latest"]["frame"] == 7);
  CHECK(series["drift"].size() == 3);
  CHECK(client.Get("/picture/corrected")->body.size() == small_shape.get_pixel_count());
  CHECK_THAT(client.Get("/")->body, ContainsSubstring("<canvas") && !ContainsSubstring("://"));
  CHECK(client.Post("/status")->status == 405);
  CHECK(client.Get("/status", {{"Host", "rebound.example:80"}})->status == 403);

  const ProgramResult status_result = run_driftd({"status", "--monitor", fixture.get_monitor_address()});
  CHECK(status_result.exit_status == 0);
  CHECK_THAT(status_result.output,
             ContainsSubstring("3 received, 3 written") && ContainsSubstring(fixture.list_output_files().at(0)));
  REQUIRE(fixture.stop() == 0);
  CHECK_THAT(run_driftd({"status", "--monitor", fixture.get_monitor_address()}).output,
             ContainsSubstring("no driftd responds"));
}

TEST_CASE("a daemon that is still starting does not report a disk error", "[monitor]") {
  CHECK_THAT(format_terminal_status(format_status_json({})), ContainsSubstring("disk     not yet known"));
}

TEST_CASE("subscribers receive registration results and frames, and a stalled subscriber blocks nothing", "[monitor]") {
  constexpr Shape shape{256, 320};
  DaemonFixture fixture;
  const std::string endpoint_prefix = "ipc://" + fixture.directory.get_path().string();
  fixture.configure({{"publish.transforms", endpoint_prefix + "/transforms"},
                     {"publish.frames", endpoint_prefix + "/frames"},
                     {"tuning.ring_mib", "8"}});
  fixture.start();
  zmq::context_t context;
  zmq::socket_t transform_socket = connect_subscriber(context, endpoint_prefix + "/transforms");
  zmq::socket_t frame_socket = connect_subscriber(context, endpoint_prefix + "/frames");
  int sent_count = 0;
  const auto send_frame = [&] { fixture.send_event(make_uniform_frame(sent_count++, 7, FrameKind::sample, shape)); };
  const auto receive_first_json = [&](zmq::socket_t& socket) {
    zmq::message_t part;
    REQUIRE(wait_until([&] {
      send_frame();
      return socket.recv(part).has_value();
    }));
    return nlohmann::json::parse(part.to_string());
  };

  const nlohmann::json registration = receive_first_json(transform_socket);
  CHECK(registration["status"] == "aligned");
  CHECK(registration["transform"] == nlohmann::json{{1, 0, 0}, {0, 1, 0}});
  const nlohmann::json header = receive_first_json(frame_socket);
  CHECK(header["htype"] == "array-1.0");
  CHECK(header["type"] == "float32");
  zmq::message_t pixels;
  REQUIRE(frame_socket.recv(pixels));
  const std::vector<float> expected(shape.get_pixel_count(), 7);
  CHECK(pixels == zmq::message_t(expected));

  for (int frame = 0; frame < 100; ++frame) send_frame();
  fixture.wait_for_status("/frames/written", sent_count);
  CHECK(fixture.stop() == 0);
}

TEST_CASE("a browser shows the counts, the thumbnails and the drift, and a file name is escaped", "[.browser]") {
  SimulatedSeries simulation({.shape = {256, 320}, .sample_count = 4, .dark_count = 1, .flat_count = 1});
  DaemonFixture fixture(TestSettings{{"output.directory", "<img src=x>"}, {"correction.roi", "[0, 0, 256, 320]"}});
  fixture.start();
  while (const auto event = simulation.generate_next_event()) REQUIRE(fixture.sender.send(make_stins_message(*event)));
  fixture.send_event(make_uniform_frame(0, 1));
  fixture.wait_for_status("/series", 1);
  fixture.wait_for_status("/frames/miscalibrated", 1);
  REQUIRE(fixture.sender.send({make_text_part("not a header"), make_text_part("pixels")}));
  fixture.wait_for_status("/frames/rejected", 1);

  Program browser({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--virtual-time-budget=3000",
                   "--disable-background-networking", "--no-proxy-server",
                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                   "--user-data-dir=" + (fixture.directory / "browser").string(), "--dump-dom",
                   "http://" + fixture.get_monitor_address()});
  REQUIRE(browser.wait() == 0);
  const std::string page = browser.read_output();
  CHECK_THAT(page, ContainsSubstring("7 received, 2 calibration") && ContainsSubstring("latest frame: aligned"));
  CHECK_THAT(page, ContainsSubstring("number 0 · 256 × 320") && !ContainsSubstring("stale"));
  CHECK_THAT(page, ContainsSubstring(">1 rejected<") && ContainsSubstring(">see the warnings<"));
  CHECK_THAT(page, ContainsSubstring("&lt;img src=x&gt;"));
}

}  // namespace driftd
