#include "daemon/writer/commit_queue.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "daemon/system/log.hpp"

namespace driftd {
namespace {

constexpr std::chrono::milliseconds live_commit_interval{100};
constexpr std::chrono::milliseconds offline_commit_interval{5000};
constexpr std::size_t max_pending_transactions = 8192;
// The pipeline's buffer pool bounds the queued frames; this bounds the queued darks, flats and raw frames.
constexpr std::size_t stripe_queue_capacity = 32;
constexpr std::size_t finish_queue_capacity = 8;

std::size_t choose_writer_thread_count(int requested_count) {
  return requested_count > 0 ? requested_count : get_thread_budget(Bottleneck::memory_bandwidth);
}

}  // namespace

CommitQueue::CommitQueue(WriterOptions options, RetryPolicy& retry_policy)
    : options_(std::move(options)),
      retry_policy_(retry_policy),

      finish_pool_(choose_writer_thread_count(options_.thread_count) + 1, finish_queue_capacity) {
  while (stripe_writers_.size() < choose_writer_thread_count(options_.thread_count))
    stripe_writers_.emplace_back(1, stripe_queue_capacity);
  thread_ = std::jthread([this] {
    while (true) {
      wait_for_transaction();
      std::vector<PendingTransaction> batch = take_ready_batch();
      if (batch.empty()) return;
      commit_batch(batch);
    }
  });
}

CommitQueue::~CommitQueue() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  ready_changed_.notify_one();
}

void CommitQueue::submit(WriteTransaction transaction) {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [&] { return pending_.size() < max_pending_transactions; });
  unfinished_series_count_ += static_cast<int>(transaction.ends_series);
  const std::size_t write_count = transaction.writes.size();
  PendingTransaction& pending = pending_.emplace_back(PendingTransaction{std::move(transaction), write_count});
  update_ready_count();
  lock.unlock();
  // `pending` may be destroyed as soon as its last write is posted.
  for (std::size_t index = 0; index < write_count; ++index) {
    ImageWrite& image = pending.transaction.writes[index];
    const std::size_t stripe = (image.slot.stripe + static_cast<std::size_t>(image.kind)) % stripe_writers_.size();
    stripe_writers_[stripe].post([this, &pending, &image] { write_image(pending, image); });
  }
}

void CommitQueue::write_image(PendingTransaction& pending, ImageWrite& image) {
  // After a failure, no pixels may take the space that is freed for the final masters.
  const bool is_written =
      !retry_policy_.has_failed() && retry_policy_.try_run_with_retries([&] { image.write_pixels(image.slot); });
  image.write_pixels = nullptr;  // releases the pixel buffer
  const std::lock_guard lock(mutex_);
  if (is_written) status_.bytes_written += image.slot.part->get_spec().datasets.front().get_row_bytes();
  pending.transaction.has_failed |= !is_written;
  --pending.remaining_write_count;
  update_ready_count();
}

void CommitQueue::update_ready_count() {
  for (; ready_count_ < pending_.size() && pending_[ready_count_].remaining_write_count == 0; ++ready_count_) {
    const bool ends_series = pending_[ready_count_].transaction.ends_series;
    ready_series_end_count_ += static_cast<int>(ends_series);
    if (ready_count_ == 0 || ends_series || ready_count_ == max_pending_transactions / 2) ready_changed_.notify_one();
  }
}

void CommitQueue::wait_for_transaction() {
  const auto is_ready = [&] { return ready_count_ > 0 || (is_stopping_ && pending_.empty()); };
  std::unique_lock lock(mutex_);
  while (running_file_ && !ready_changed_.wait_for(lock, options_.rest_delay, is_ready)) {
    lock.unlock();
    try {
      running_file_->publish_at_rest();
      running_file_.reset();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the running master stays valid
    }
    lock.lock();
  }
  ready_changed_.wait(lock, is_ready);
}

std::vector<CommitQueue::PendingTransaction> CommitQueue::take_ready_batch() {
  std::unique_lock lock(mutex_);
  ready_changed_.wait_until(lock, next_commit_time_, [&] {
    return ready_series_end_count_ > 0 || ready_count_ > max_pending_transactions / 2 || is_stopping_;
  });
  next_commit_time_ =
      std::chrono::steady_clock::now() + (options_.has_live_readers ? live_commit_interval : offline_commit_interval);
  std::vector<PendingTransaction> batch;
  batch.reserve(ready_count_);
  for (; ready_count_ > 0 && (batch.empty() || !batch.back().transaction.ends_series); --ready_count_) {
    batch.push_back(std::move(pending_.front()));
    pending_.pop_front();
    ready_series_end_count_ -= static_cast<int>(batch.back().transaction.ends_series);
  }
  progress_.notify_all();
  return batch;
}

// A failed sync is not retried: the kernel may have discarded the pixels, and their buffers have been released.
void CommitQueue::sync_images(std::vector<PendingTransaction>& batch) {
  std::set<const PartFile*> parts;
  for (const PendingTransaction& pending : batch) {
    if (has_failed_transaction_ || pending.transaction.has_failed) break;
    for (const ImageWrite& image : pending.transaction.writes) parts.insert(image.slot.part.get());
  }
  has_failed_transaction_ |= !retry_policy_.try_run([&] { std::ranges::for_each(parts, &PartFile::sync); });
}

void CommitQueue::apply_transaction(const WriteTransaction& transaction) {
  SeriesFile& file = *transaction.file;
  has_failed_transaction_ |= transaction.has_failed;
  if (has_failed_transaction_ && !(transaction.frame_numbers.empty() && transaction.writes.empty())) {
    for (const auto& [first, last] : transaction.frame_numbers) file.get_absence_log().add_lost_frames(first, last);
    return;
  }
  for (const ImageWrite& image : transaction.writes) file.add_image(image.kind, image.slot);
  for (const auto& update : transaction.metadata_updates) update(file);
  unpublished_.frame_count += static_cast<int>(transaction.is_frame);
  unpublished_.unaligned_count += static_cast<int>(transaction.is_unaligned);
}

void CommitQueue::publish_series(SeriesFile& file) {
  std::uint64_t master_bytes = 0;
  if (!retry_policy_.try_run_with_retries([&] { master_bytes = file.publish(); })) return;
  report_written(file, std::exchange(unpublished_, {}));
  reserve_.grow(file.get_path().parent_path(), master_bytes);
}

void CommitQueue::commit_batch(std::vector<PendingTransaction>& batch) {
  const WriteTransaction& last = batch.back().transaction;
  sync_images(batch);
  for (const PendingTransaction& pending : batch) apply_transaction(pending.transaction);
  // Finishing can take seconds, which live readers must not wait for.
  const bool needs_publication = !last.ends_series || (unpublished_.frame_count > 0 && options_.has_live_readers);
  if (needs_publication && !retry_policy_.has_failed()) publish_series(*last.file);
  if (!last.ends_series) {
    running_file_ = retry_policy_.has_failed() ? nullptr : last.file;
    start_compression(*last.file);
    return;
  }
  has_failed_transaction_ = false;
  running_file_.reset();
  finish_pool_.post(
      [this, file = last.file, unpublished = std::exchange(unpublished_, {})] { finish_series(file, unpublished); });
}

bool CommitQueue::try_run_with_reserve(const std::function<void()>& operation) {
  if (!retry_policy_.has_failed() && retry_policy_.try_run_with_retries(operation)) return true;
  const std::lock_guard lock(last_attempt_mutex_);
  reserve_.release();
  return retry_policy_.try_run(operation);
}

void CommitQueue::start_compression(SeriesFile& file) {
  for (auto& task : file.take_compression_tasks()) {
    compression_pool_.post([compress = std::move(task)] {
      try {
        compress();
      } catch (const std::exception& error) {
        log_warning("cannot compress a part file; retrying at the end of the series: {}", error.what());
      }
    });
  }
}

void CommitQueue::report_written(const SeriesFile& file, CommitCounts written) {
  {
    const std::lock_guard lock(mutex_);
    status_.file = file.get_path();
  }
  if (written.frame_count > 0 && options_.on_written) options_.on_written(written.frame_count, written.unaligned_count);
}

void CommitQueue::finish_series(const std::shared_ptr<SeriesFile>& file, CommitCounts unpublished) {
  if (try_run_with_reserve([&] { file->finish(); })) {
    if (unpublished.frame_count > 0) report_written(*file, unpublished);
    if (options_.on_finished) options_.on_finished(file->get_path(), file->get_frame_count());
  }
  const std::lock_guard lock(mutex_);
  --unfinished_series_count_;
  progress_.notify_all();
}

void CommitQueue::drain() {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [&] { return unfinished_series_count_ == 0; });
}

WriterStatus CommitQueue::get_status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

}  // namespace driftd
