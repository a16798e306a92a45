#include "daemon/writer/retry_policy.hpp"

#include <chrono>
#include <system_error>
#include <utility>

#include "daemon/system/log.hpp"

namespace driftd {

void RetryPolicy::run_with_retries(const std::function<void()>& operation) {
  constexpr std::chrono::milliseconds retry_interval{250};
  bool has_retried = false;
  while (true) {
    try {
      operation();
      break;
    } catch (const std::system_error& error) {
      std::unique_lock lock(mutex_);
      if (is_cancelled_) throw;
      if (!std::exchange(has_retried, true) && retrying_count_++ == 0) {
        log_error("{}. Data already written is intact; buffering the rest and retrying", error.what());
      }
      error_message_ = error.what();
      cancelled_.wait_for(lock, retry_interval, [&] { return is_cancelled_; });
    }
  }
  if (!has_retried) return;
  const std::lock_guard lock(mutex_);
  if (--retrying_count_ > 0 || failure_) return;
  error_message_.clear();
  log_info("disk writes have resumed");
}

bool RetryPolicy::try_run_with_retries(const std::function<void()>& operation) {
  return try_run([&] { run_with_retries(operation); });
}

bool RetryPolicy::try_run(const std::function<void()>& operation) {
  try {
    operation();
    return true;
  } catch (const std::exception& error) {
    {
      const std::lock_guard lock(mutex_);
      if (failure_) return false;
      failure_ = std::current_exception();
      error_message_ = error.what();
    }
    log_error("write failed permanently; the unwritten frames are lost: {}", error.what());
    cancel_retries();
    if (on_failure_) on_failure_();
    return false;
  }
}

bool RetryPolicy::has_failed() const {
  const std::lock_guard lock(mutex_);
  return failure_ != nullptr;
}

void RetryPolicy::cancel_retries() {
  const std::lock_guard lock(mutex_);
  is_cancelled_ = true;
  cancelled_.notify_all();
}

void RetryPolicy::rethrow_if_failed() const {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

std::string RetryPolicy::get_error_message() const {
  const std::lock_guard lock(mutex_);
  return error_message_;
}

}  // namespace driftd
