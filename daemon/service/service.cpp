#include "daemon/service/service.hpp"

#include <atomic>
#include <future>

#include "daemon/monitor/live_view.hpp"
#include "daemon/monitor/result_publisher.hpp"
#include "daemon/monitor/server.hpp"
#include "daemon/processing/environment.hpp"
#include "daemon/processing/series_processor.hpp"
#include "daemon/processing/settings_change.hpp"
#include "daemon/service/control_socket.hpp"
#include "daemon/service/health_monitor.hpp"
#include "daemon/system/log.hpp"
#include "daemon/writer/recovery.hpp"

namespace driftd {

class Service::Impl {
 public:
  Impl(Settings settings, ServiceHooks hooks)
      : settings_(std::make_shared<const Settings>(std::move(settings))),
        hooks_(std::move(hooks)),
        control_socket_path_(get_control_socket_path(settings_->monitor)),
        monitor_(open_monitor()),
        publisher_(settings_->publish),
        processor_(settings_, {.live_view = view_ ? &*view_ : nullptr,
                               .publisher = &publisher_,
                               .on_registered = hooks_.on_registered,
                               .on_finished = hooks_.on_finished,
                               .on_failure = [this] { stop(); }}) {}

  ~Impl() {
    stop();
    processor_.cancel_retries();
    if (event_loop_.valid()) event_loop_.wait();
    monitor_.reset();
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  void start() {
    source_.emplace(settings_->input);
    health_monitor_.emplace(*source_, processor_, *settings_);
    is_started_ = true;
    event_loop_ = std::async(std::launch::async, [this] { run_event_loop(); });
    // In the background, because consolidation copies gigabytes. Each series' outcome is logged.
    recovery_ = std::async(std::launch::async, recover_interrupted_series, settings_->output.directory);
  }

  void stop() {
    is_stopping_ = true;
    if (is_started_) source_->stop();
  }

  void finish(const std::function<bool()>& is_abort_requested) {
    stop();
    auto deadline = std::chrono::steady_clock::now() + stop_retry_timeout;
    bool has_announced_retries = false;
    while (event_loop_.wait_for(std::chrono::milliseconds(200)) == std::future_status::timeout) {
      const auto now = std::chrono::steady_clock::now();
      if (is_abort_requested()) deadline = now;
      if (!processor_.get_writer_status().error_message.empty()) {
        if (now >= deadline) {
          processor_.cancel_retries();
        } else if (!std::exchange(has_announced_retries, true)) {
          log_warning("retrying failed writes for up to {} s after the stop; a second stop signal ends that now",
                      stop_retry_timeout.count());
        }
      }
      if (const ServiceStatus current_status = get_status(); current_status.state == ServiceState::hung) {
        processor_.cancel_retries();
        processor_.finish_without_device();
        drain_input_queue();
        throw std::runtime_error(current_status.error_message);
      }
    }
    recovery_.wait();
    event_loop_.get();
    // After a hang the daemon exits with a failure and is restarted, even if the device has since answered.
    if (!has_hung_) processor_.remove_calibration_backup();
  }

  ServiceStatus get_status() const {
    if (!is_started_) return {.control_socket_path = control_socket_path_};
    ServiceStatus status = health_monitor_->get_status();
    status.control_socket_path = control_socket_path_;
    if (status.state == ServiceState::hung) has_hung_ = true;
    if (is_stopping_ && status.state != ServiceState::hung) status.state = ServiceState::stopping;
    return status;
  }

  std::string reload_settings(Settings settings) {
    const Shape detector_shape = latest_shape_;
    const SettingsChange change = plan_settings_change(
        *settings_, settings, detector_shape.get_pixel_count() > 0 ? std::optional(detector_shape) : std::nullopt);
    validate_output_directory(settings);
    settings_ = std::make_shared<const Settings>(std::move(settings));
    if (processor_.reload_settings(settings_, change.is_immediate) == change.is_immediate) return change.summary;
    return "active from the next series, because an earlier change is still pending";
  }

  StreamSource& get_source() { return *source_; }
  SeriesProcessor& get_processor() { return processor_; }

 private:
  std::unique_ptr<MonitorServer> open_monitor() {
    if (!settings_->monitor.listen) return nullptr;
    view_.emplace();
    return std::make_unique<MonitorServer>(*settings_->monitor.listen, *view_, [this] { return get_status(); });
  }

  void run_event_loop() {
    std::exception_ptr failure;
    try {
      while (std::optional<Event> event = source_->pop_event()) push_event(std::move(*event));
      processor_.finish();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    stop();
    if (hooks_.on_stopped) hooks_.on_stopped();
    if (!failure) return;
    processor_.finish_after_failure();
    drain_input_queue();
    std::rethrow_exception(failure);
  }

  // Frames are counted as received when they leave the input queue; draining it includes the queued ones in the loss.
  void drain_input_queue() {
    try {
      while (source_->pop_event()) {
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed source has no more events
    }
  }

  void push_event(Event event) {
    const Frame* frame = std::get_if<Frame>(&event);
    if (frame && frame->kind == FrameKind::sample && !frame->is_dropped) latest_shape_ = frame->raw.shape;
    processor_.push_event(std::move(event));
  }

  std::shared_ptr<const Settings> settings_;
  ServiceHooks hooks_;
  std::filesystem::path control_socket_path_;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> is_stopping_ = false;
  mutable std::atomic<bool> has_hung_ = false;
  std::atomic<Shape> latest_shape_ = Shape{};

  std::optional<LiveView> view_;
  std::unique_ptr<MonitorServer> monitor_;
  ResultPublisher publisher_;
  std::optional<StreamSource> source_;  // outlives the processor, whose failure stops it
  SeriesProcessor processor_;
  std::optional<HealthMonitor> health_monitor_;
  std::shared_future<void> event_loop_;
  std::future<RecoveryResult> recovery_;
};

Service::Service(Settings settings, ServiceHooks hooks)
    : impl_(std::make_unique<Impl>(std::move(settings), std::move(hooks))) {}
Service::~Service() = default;
void Service::start() { impl_->start(); }
void Service::stop() { impl_->stop(); }
void Service::finish(const std::function<bool()>& is_abort_requested) { impl_->finish(is_abort_requested); }
ServiceStatus Service::get_status() const { return impl_->get_status(); }
StreamSource& Service::get_source() { return impl_->get_source(); }
void Service::request_reference() { impl_->get_processor().request_reference(); }
std::string Service::reload_settings(Settings settings) { return impl_->reload_settings(std::move(settings)); }

}  // namespace driftd
