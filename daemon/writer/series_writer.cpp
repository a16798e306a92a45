#include "daemon/writer/series_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <format>

#include "daemon/system/log.hpp"
#include "daemon/writer/commit_queue.hpp"
#include "daemon/writer/transaction_builder.hpp"

namespace driftd {

void require_writable_directory(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) throw std::system_error(error, std::format("cannot create {}", directory.string()));
  if (::eaccess(directory.c_str(), R_OK | W_OK | X_OK) != 0) {
    const int error_number = errno;
    throw std::system_error(error_number, std::generic_category(),
                            std::format("cannot write to {}", directory.string()));
  }
}

class SeriesWriter::Impl {
 public:
  explicit Impl(WriterOptions options)
      : retry_policy(options.on_failure), commit_queue(std::move(options), retry_policy) {}

  // Submits the transaction that `build` returns, or records `frame_numbers` as lost.
  template <class Build>
  void add_images(NumberRanges frame_numbers, const Build& build) {
    if (!open_series_file()) return;
    WriteTransaction transaction = builder_->build_failed_transaction();
    if (!retry_policy.has_failed()) retry_policy.try_run([&] { transaction = build(*builder_); });
    transaction.frame_numbers = std::move(frame_numbers);
    commit_queue.submit(std::move(transaction));
  }

  // Creates the series on disk at the first call. Returns false if that has failed permanently.
  bool open_series_file() {
    if (builder_ || std::exchange(has_tried_to_open_, true)) return builder_.has_value();
    const auto create = [&] {
      const auto directory = namer_.create_series_directory(info.value().output.directory, info->start.name,
                                                            std::chrono::system_clock::now());
      builder_.emplace(directory, *info, commit_queue.get_stripe_count(), retry_policy);
    };
    if (!commit_queue.try_run_with_reserve(create)) {
      log_error("a whole series is lost, because its file cannot be created");
      return false;
    }
    for (auto& update : std::exchange(deferred_updates_, {})) {
      commit_queue.submit(builder_->build_metadata_transaction(std::move(update)));
    }
    return true;
  }

  // Defers `update` until the series exists on disk, so that metadata alone does not create a file.
  void add_metadata_update(std::function<void(SeriesFile&)> update) {
    constexpr std::size_t max_deferred_updates = 4096;
    if (!builder_ && deferred_updates_.size() < max_deferred_updates) {
      if (info) deferred_updates_.push_back(std::move(update));
    } else if (open_series_file()) {
      commit_queue.submit(builder_->build_metadata_transaction(std::move(update)));
    }
  }

  void end_series(std::int64_t missing_count) {
    if (builder_) {
      WriteTransaction transaction = builder_->build_metadata_transaction(
          [missing_count, has_announced_length = info->start.frame_count > 0](SeriesFile& file) {
            file.get_absence_log().finish();
            if (has_announced_length) file.get_absence_log().add_unsent_frames(missing_count);
          });
      transaction.ends_series = true;
      commit_queue.submit(std::move(transaction));
    }
    builder_.reset();
    has_tried_to_open_ = false;
    info.reset();
    deferred_updates_.clear();
  }

  RetryPolicy retry_policy;
  CommitQueue commit_queue;
  std::optional<SeriesInfo> info;

 private:
  SeriesNamer namer_;
  std::optional<TransactionBuilder> builder_;
  bool has_tried_to_open_ = false;
  std::vector<std::function<void(SeriesFile&)>> deferred_updates_;
};

SeriesWriter::SeriesWriter(WriterOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}

SeriesWriter::~SeriesWriter() {
  cancel_retries();
  end_series();
  impl_->commit_queue.drain();
}

void SeriesWriter::begin_series(SeriesInfo info) {
  end_series();
  impl_->info = std::move(info);
}

void SeriesWriter::add_frame(Frame frame, const FrameCalibration& calibration, FrameResult result) {
  const std::int64_t number = frame.number.value_or(0);
  impl_->add_images({{number, number}}, [&](TransactionBuilder& builder) {
    return builder.build_frame_transaction(std::move(frame), calibration, std::move(result));
  });
}

void SeriesWriter::add_uncorrected_frame(Frame frame) {
  const std::int64_t number = frame.number.value_or(0);
  impl_->add_images({{number, number}}, [&](TransactionBuilder& builder) {
    return builder.build_uncorrected_transaction(std::move(frame));
  });
}

void SeriesWriter::add_calibration_run(const SharedCalibrationImage& run) {
  impl_->add_images(run->number_ranges,
                    [&](TransactionBuilder& builder) { return builder.build_calibration_transaction(run); });
}

void SeriesWriter::add_absent_frames(AbsentFrames absent) {
  if (absent.reason == AbsenceReason::dropped) impl_->open_series_file();
  impl_->add_metadata_update([absent](SeriesFile& file) { file.get_absence_log().add_absent_frames(absent); });
}

void SeriesWriter::add_settings(std::string settings_yaml) {
  impl_->add_metadata_update([text = std::move(settings_yaml)](SeriesFile& file) { file.add_settings(text); });
}

void SeriesWriter::end_series(std::int64_t missing_count) { impl_->end_series(missing_count); }

void SeriesWriter::drain() {
  impl_->commit_queue.drain();
  impl_->retry_policy.rethrow_if_failed();
}

void SeriesWriter::cancel_retries() { impl_->retry_policy.cancel_retries(); }

WriterStatus SeriesWriter::get_status() const {
  WriterStatus status = impl_->commit_queue.get_status();
  status.error_message = impl_->retry_policy.get_error_message();
  return status;
}

}  // namespace driftd
