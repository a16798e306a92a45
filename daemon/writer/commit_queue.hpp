// Executes write transactions: writes their images in parallel, syncs and commits them in order, and finishes series.
// A master lists only rows that are on the disk, so no power failure, write-back error or other host can show a row
// without its pixels.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "daemon/writer/retry_policy.hpp"
#include "daemon/writer/space_reserve.hpp"
#include "daemon/writer/write_transaction.hpp"
#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {

class CommitQueue {
 public:
  CommitQueue(WriterOptions options, RetryPolicy& retry_policy);
  // Completes the pending transactions.
  ~CommitQueue();
  CommitQueue(const CommitQueue&) = delete;
  CommitQueue& operator=(const CommitQueue&) = delete;

  std::size_t get_stripe_count() const { return stripe_writers_.size(); }
  // Blocks while the queue of pending transactions is full.
  void submit(WriteTransaction transaction);
  // Blocks until every series whose last transaction has been submitted is finished.
  void drain();
  // Runs `operation` with retries. After a permanent failure, frees the reserved disk space and makes a last attempt.
  bool try_run_with_reserve(const std::function<void()>& operation);

  WriterStatus get_status() const;

 private:
  struct PendingTransaction {
    WriteTransaction transaction;
    std::size_t remaining_write_count = 0;
  };

  struct CommitCounts {
    std::int64_t frame_count = 0;
    std::int64_t unaligned_count = 0;
  };

  void write_image(PendingTransaction& pending, ImageWrite& image);
  void update_ready_count();
  // Pops the transactions whose writes are complete, up to the end of a series. Returns an empty batch once stopped.
  std::vector<PendingTransaction> take_ready_batch();
  // Blocks until a transaction is ready or the queue stops, and meanwhile puts an idle series at rest.
  void wait_for_transaction();
  void sync_images(std::vector<PendingTransaction>& batch);
  void apply_transaction(const WriteTransaction& transaction);
  void publish_series(SeriesFile& file);
  void commit_batch(std::vector<PendingTransaction>& batch);
  void start_compression(SeriesFile& file);
  void finish_series(const std::shared_ptr<SeriesFile>& file, CommitCounts unpublished);
  void report_written(const SeriesFile& file, CommitCounts written);

  WriterOptions options_;
  RetryPolicy& retry_policy_;
  mutable std::mutex mutex_;
  std::condition_variable ready_changed_;
  std::condition_variable progress_;
  std::deque<PendingTransaction> pending_;
  std::size_t ready_count_ = 0;  // leading entries of `pending_` with no remaining writes
  int ready_series_end_count_ = 0;
  int unfinished_series_count_ = 0;
  bool is_stopping_ = false;
  WriterStatus status_;
  std::chrono::steady_clock::time_point next_commit_time_;
  CommitCounts unpublished_;
  bool has_failed_transaction_ = false;  // in the current series; no later row may be committed

  std::shared_ptr<SeriesFile> running_file_;  // null once it is at rest or has ended
  SpaceReserve reserve_;
  std::mutex last_attempt_mutex_;  // an attempt may fill the freed space for a moment
  ThreadPool compression_pool_{1, 1024};
  ThreadPool finish_pool_;
  std::deque<ThreadPool> stripe_writers_;
  std::jthread thread_;
};

}  // namespace driftd
