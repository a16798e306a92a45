// Publishes registration results and corrected frames on ZeroMQ PUB sockets. Never blocks on a subscriber.
#pragma once

#include <optional>
#include <thread>

#include "daemon/monitor/frame_label.hpp"
#include "daemon/monitor/monitor_settings.hpp"
#include "daemon/stream/sender.hpp"
#include "pipeline/concurrency/bounded_queue.hpp"
#include "pipeline/core/frame_result.hpp"

namespace driftd {

class ResultPublisher {
 public:
  // Binds the endpoints that are set.
  explicit ResultPublisher(const PublishSettings& settings);
  ~ResultPublisher();
  ResultPublisher(const ResultPublisher&) = delete;
  ResultPublisher& operator=(const ResultPublisher&) = delete;

  void publish_registration(const FrameLabel& label, const RegistrationResult& registration);
  // Drops the frame if `max_queued_frames` earlier ones are still waiting to be copied.
  void try_publish_frame(const FrameLabel& label, const FrameResult& result);

 private:
  struct PendingFrame {
    FrameLabel label;
    FrameResult result;
  };

  void send_frames();

  std::optional<Sender> transform_sender_;
  std::optional<Sender> frame_sender_;
  BoundedQueue<PendingFrame> pending_frames_;
  std::jthread copy_thread_;
};

}  // namespace driftd
