#include "daemon/stream/receiver.hpp"

#include <algorithm>
#include <utility>

namespace driftd {

Receiver::Receiver(const InputSettings& settings, std::size_t capacity_bytes)
    : settings_(settings.decode),
      queue_capacity_bytes_(capacity_bytes / std::max<std::size_t>(settings.endpoints.size(), 1)),
      queues_(settings.endpoints.size()) {
  for (std::size_t socket_index = 0; socket_index < queues_.size(); ++socket_index) {
    queues_[socket_index].endpoint = settings.endpoints[socket_index];
    queues_[socket_index].reader = std::make_unique<SocketReader>(
        settings.endpoints[socket_index], settings.socket, settings.bind,
        [this, socket_index](const std::string& reason) { reject_message(socket_index, reason); });
  }
  for (std::size_t socket_index = 0; socket_index < queues_.size(); ++socket_index)
    threads_.emplace_back([this, socket_index] { run_reader(socket_index); });
}

Receiver::~Receiver() { stop(); }

void Receiver::run_reader(std::size_t socket_index) {
  SocketQueue& queue = queues_[socket_index];
  DecoderState decoder_state;
  std::exception_ptr failure;
  try {
    while (const auto message = queue.reader->receive_message()) {
      wire_bytes_ += count_message_bytes(*message);
      DecodeResult result = decode_message(*message, settings_, decoder_state);
      if (!result.error_message.empty()) reject_message(socket_index, result.error_message);
      if (!result.warning.empty()) warning_log_.log_warning("{}: {}", queue.endpoint, result.warning);
      for (DecodedEvent& decoded : result.events) enqueue_event(socket_index, std::move(decoded));
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  if (failure) failure_ = failure;
  queue.is_open = false;
  ++version_;
  changed_.notify_one();
}

void Receiver::enqueue_event(std::size_t socket_index, DecodedEvent decoded) {
  ReceivedEvent received{.event = std::move(decoded.event), .arrival_time = std::chrono::steady_clock::now()};
  std::visit([&](auto& event) { event.origin.socket_index = static_cast<int>(socket_index); }, received.event);
  received.memory_bytes = estimate_memory_bytes(received.event);
  auto* frame = std::get_if<Frame>(&received.event);
  if (frame) {
    frame->receive_time = std::chrono::system_clock::now();
    frame->monotonic_receive_time = received.arrival_time;
  }

  SocketQueue& queue = queues_[socket_index];
  std::unique_lock lock(mutex_);
  not_full_.wait(lock, [&] {
    return queue.events.empty() || queue.queued_bytes + received.memory_bytes <= queue_capacity_bytes_ || is_stopping_;
  });
  if (frame && decoded.payload->is_zero_copy()) {
    frame->raw = decoded.payload->decode_pixels();
  } else if (frame) {
    auto decode_pixels = [payload = std::move(*decoded.payload)]() mutable {
      return std::exchange(payload, {}).decode_pixels();
    };
    if (queue.queued_bytes + received.memory_bytes <= queue_capacity_bytes_) {
      received.pixels = decode_pool_.submit(std::move(decode_pixels));
    } else {
      received.pixels = std::async(std::launch::deferred, std::move(decode_pixels));  // decoded in pop_event()
    }
  }
  queue.queued_bytes += received.memory_bytes;
  queue.events.push_back(std::move(received));
  ++version_;
  changed_.notify_one();
}

void Receiver::reject_message(std::size_t socket_index, const std::string& reason) {
  rejection_log_.log_warning("rejected a message from {}: {}", queues_[socket_index].endpoint, reason);
  ++rejected_count_;
}

QueueSnapshot Receiver::peek_queues() const {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  QueueSnapshot snapshot{.is_closed = true, .version = version_};
  for (const SocketQueue& queue : queues_) {
    snapshot.heads.push_back(queue.events.empty() ? nullptr : &queue.events.front());
    if (queue.is_open) snapshot.is_closed = false;
  }
  return snapshot;
}

std::optional<Event> Receiver::pop_event(std::size_t socket_index) {
  std::unique_lock lock(mutex_);
  SocketQueue& queue = queues_[socket_index];
  ReceivedEvent received = std::move(queue.events.front());
  queue.events.pop_front();
  queue.queued_bytes -= received.memory_bytes;
  lock.unlock();
  not_full_.notify_all();
  try {
    if (received.pixels.valid()) std::get<Frame>(received.event).raw = received.pixels.get();
  } catch (const std::runtime_error& error) {
    reject_message(socket_index, error.what());
    return std::nullopt;
  }
  return std::move(received.event);
}

void Receiver::wait_for_change(const QueueSnapshot& snapshot,
                               std::optional<std::chrono::steady_clock::time_point> deadline) {
  std::unique_lock lock(mutex_);
  const auto has_changed = [&] { return version_ != snapshot.version; };
  if (deadline) {
    changed_.wait_until(lock, *deadline, has_changed);
  } else {
    changed_.wait(lock, has_changed);
  }
}

void Receiver::wake_consumer() {
  const std::lock_guard lock(mutex_);
  ++version_;
  changed_.notify_one();
}

void Receiver::stop() {
  for (const SocketQueue& queue : queues_) queue.reader->stop();
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  not_full_.notify_all();
}

std::size_t Receiver::get_queued_bytes() const {
  const std::lock_guard lock(mutex_);
  std::size_t total = 0;
  for (const SocketQueue& queue : queues_) total += queue.queued_bytes;
  return total;
}

int Receiver::get_sender_count() const {
  int total = 0;
  for (const SocketQueue& queue : queues_) total += queue.reader->get_sender_count();
  return total;
}

}  // namespace driftd
