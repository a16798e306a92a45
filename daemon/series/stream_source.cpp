#include "daemon/series/stream_source.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <tuple>
#include <utility>

#include "daemon/series/event_queue.hpp"
#include "daemon/series/sequencer.hpp"
#include "daemon/stream/receiver.hpp"
#include "daemon/system/allocator.hpp"

namespace driftd {

// Runs a thread that merges the per-socket queues through the Sequencer into the output queue.
class StreamSource::Worker {
 public:
  explicit Worker(const InputSettings& settings)
      : queue_bytes_(settings.queue_bytes),
        reorder_timeout_(settings.series.reorder_timeout),
        receiver_(settings, queue_bytes_ / 2),
        output_queue_(queue_bytes_ / 2, settings.overload),
        sequencer_(settings.series, [this](Event event) { deliver_event(std::move(event)); }),
        thread_([this](const std::stop_token& stop_token) { run_loop(stop_token); }) {}

  ~Worker() {
    thread_.request_stop();
    output_queue_.close();
    receiver_.wake_consumer();
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  std::optional<Event> pop_event() { return output_queue_.pop(); }

  void stop() {
    output_queue_.stop_dropping();
    receiver_.stop();
  }

  void enqueue_command(std::function<void(Sequencer&)> action) {
    commands_.push({std::chrono::steady_clock::now(), std::move(action)});
    receiver_.wake_consumer();
  }

  StreamCounters get_counters() const {
    const auto queued = static_cast<double>(get_queued_bytes());
    return {.received_count = received_count_,
            .rejected_count = receiver_.get_rejected_count(),
            .missing_count = missing_count_,
            .late_count = late_count_,
            .dropped_count = output_queue_.get_dropped_count(),
            .wire_bytes = receiver_.get_wire_bytes(),
            .sender_count = receiver_.get_sender_count(),
            .queue_fill = std::min(1.0, queued / static_cast<double>(queue_bytes_))};
  }

 private:
  struct SequencerCommand {
    SteadyTime time;
    std::function<void(Sequencer&)> action;
  };

  struct QueueCandidate {
    std::size_t socket_index = 0;
    EventPriority priority;
    SteadyTime arrival_time;

    auto get_sort_key() const { return std::tie(priority.ends_series, priority.sequence_number, arrival_time); }
  };

  void run_loop(const std::stop_token& stop_token) {
    try {
      for (QueueSnapshot queues = receiver_.peek_queues(); !stop_token.stop_requested() && run_iteration(queues);
           queues = receiver_.peek_queues()) {
        publish_counters();
      }
      sequencer_.finish();
      publish_counters();
      output_queue_.close();
    } catch (...) {
      output_queue_.close(std::current_exception());
    }
  }

  // Returns false at the end of the input.
  bool run_iteration(const QueueSnapshot& queues) {
    const SteadyTime now = std::chrono::steady_clock::now();
    const std::optional<QueueCandidate> candidate = select_queue(queues);
    // Operator commands are ordered among the events by timestamp.
    if (!pending_command_) pending_command_ = commands_.try_pop();
    if (pending_command_ && (!candidate || pending_command_->time < candidate->arrival_time)) {
      std::exchange(pending_command_, std::nullopt)->action(sequencer_);
    } else if (candidate && now < candidate->arrival_time + reorder_timeout_ && candidate->priority.should_wait() &&
               has_empty_active_queue(queues)) {
      receiver_.wait_for_change(queues, candidate->arrival_time + reorder_timeout_);
    } else if (candidate) {
      forward_to_sequencer(*candidate);
    } else if (queues.is_closed) {
      return false;
    } else if (const auto deadline = sequencer_.get_deadline(); deadline && *deadline <= now) {
      sequencer_.expire_timeouts(now);
    } else if (idle_deadline_ && *idle_deadline_ <= now) {
      idle_deadline_.reset();
      get_queued_bytes() == 0 ? release_freed_memory() : restart_idle_timer();
    } else {
      receiver_.wait_for_change(queues, get_earlier_time(deadline, idle_deadline_));
    }
    return true;
  }

  std::optional<QueueCandidate> select_queue(const QueueSnapshot& queues) const {
    std::optional<QueueCandidate> best;
    for (std::size_t socket_index = 0; socket_index < queues.heads.size(); ++socket_index) {
      const ReceivedEvent* head = queues.heads[socket_index];
      if (!head) continue;
      const QueueCandidate candidate{socket_index, sequencer_.get_priority(head->event), head->arrival_time};
      if (!best || candidate.get_sort_key() < best->get_sort_key()) best = candidate;
    }
    return best;
  }

  bool has_empty_active_queue(const QueueSnapshot& queues) const {
    for (int socket_index = 0; socket_index < std::ssize(queues.heads); ++socket_index) {
      if (!queues.is_closed && !queues.heads[socket_index] && sequencer_.expects_more_from(socket_index)) return true;
    }
    return false;
  }

  std::size_t get_queued_bytes() const { return receiver_.get_queued_bytes() + output_queue_.get_queued_bytes(); }
  void restart_idle_timer() { idle_deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(3); }

  void forward_to_sequencer(const QueueCandidate& candidate) {
    restart_idle_timer();
    std::optional<Event> event = receiver_.pop_event(candidate.socket_index);
    if (!event) return;
    if (std::holds_alternative<Frame>(*event)) ++received_count_;
    sequencer_.push(std::move(*event), std::chrono::steady_clock::now());
  }

  void deliver_event(Event event) {
    publish_counters();
    output_queue_.push(std::move(event));
  }

  void publish_counters() {
    missing_count_ = sequencer_.get_counters().missing_count;
    late_count_ = sequencer_.get_counters().late_count;
  }

  std::size_t queue_bytes_;
  std::chrono::milliseconds reorder_timeout_;
  std::atomic<std::uint64_t> received_count_ = 0;
  std::atomic<std::uint64_t> missing_count_ = 0;
  std::atomic<std::uint64_t> late_count_ = 0;
  Receiver receiver_;
  EventQueue output_queue_;
  Sequencer sequencer_;
  BoundedQueue<SequencerCommand> commands_{SIZE_MAX};
  std::optional<SequencerCommand> pending_command_;
  std::optional<SteadyTime> idle_deadline_;
  std::jthread thread_;
};

StreamSource::StreamSource(const InputSettings& settings) : worker_(std::make_unique<Worker>(settings)) {}
StreamSource::~StreamSource() = default;

std::optional<Event> StreamSource::pop_event() { return worker_->pop_event(); }
void StreamSource::stop() { worker_->stop(); }
StreamCounters StreamSource::get_counters() const { return worker_->get_counters(); }

void StreamSource::end_series() { worker_->enqueue_command(&Sequencer::end_series); }

void StreamSource::set_next_series_name(std::string name) {
  worker_->enqueue_command([name = std::move(name)](Sequencer& sequencer) { sequencer.set_next_series_name(name); });
}

void StreamSource::override_next_kinds(KindRun run) {
  worker_->enqueue_command([run](Sequencer& sequencer) { sequencer.override_next_kinds(run); });
}

}  // namespace driftd
