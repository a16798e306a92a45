#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <string>

namespace driftd {

// Retries failed I/O operations and keeps the error message for the status. Thread-safe.
class RetryPolicy {
 public:
  // `on_failure` is called once, for the first stored error.
  explicit RetryPolicy(std::function<void()> on_failure) : on_failure_(std::move(on_failure)) {}

  // Calls `operation` every 250 ms while it throws std::system_error, which is rethrown after cancel_retries(). Other
  // exceptions propagate immediately.
  void run_with_retries(const std::function<void()>& operation);
  // For background threads: instead of throwing, logs and stores the first error, cancels retries and returns false.
  bool try_run_with_retries(const std::function<void()>& operation);

  // The same with a single attempt.
  bool try_run(const std::function<void()>& operation);
  void cancel_retries();
  bool has_failed() const;
  // Throws the first error that try_run_with_retries() has stored, if any.
  void rethrow_if_failed() const;
  std::string get_error_message() const;

 private:
  std::function<void()> on_failure_;
  mutable std::mutex mutex_;
  std::condition_variable cancelled_;
  bool is_cancelled_ = false;
  int retrying_count_ = 0;
  std::string error_message_;
  std::exception_ptr failure_;
};

}  // namespace driftd
