#include "pipeline/execution/series_session.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>
#include <utility>

#include "pipeline/core/validation.hpp"
#include "pipeline/execution/executor.hpp"

namespace driftd {
namespace {

void validate_input(const FrameInput& input, const FrameFormat& format) {
  validate_raw_frame(input.raw);
  if (input.raw.get_format() != format) {
    throw std::invalid_argument(std::format("raw is {} of {}, but the series was opened for {} of {}",
                                            to_string(input.raw.shape), get_enum_name(input.raw.type),
                                            to_string(format.shape), get_enum_name(format.type)));
  }
  if (!std::isfinite(input.gain) || input.gain < 0) {
    throw std::invalid_argument(std::format("gain is {}; it must be finite and not negative", input.gain));
  }
  if (!(input.later_flat_weight >= 0 && input.later_flat_weight <= 1)) {
    throw std::invalid_argument(
        std::format("later_flat_weight is {}; it must be from 0 to 1", input.later_flat_weight));
  }
  if (input.preset && std::to_underlying(input.preset->status) >= get_enum_names(RegistrationStatus{}).size()) {
    throw std::invalid_argument(
        std::format("preset.status is {}, which is unknown", std::to_underlying(input.preset->status)));
  }
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (input.preset && !std::ranges::all_of(input.preset->transform.matrix, is_finite)) {
    throw std::invalid_argument(
        std::format("preset.transform is {}; it must be finite", input.preset->transform.matrix));
  }
}

}  // namespace

SeriesSession::SeriesSession(std::shared_ptr<Executor> executor, std::shared_ptr<SeriesChannel> series)
    : executor_(std::move(executor)), series_(std::move(series)) {}

SeriesSession::~SeriesSession() {
  if (!series_) return;
  series_->detach();
  if (!is_finished_) executor_->finish_series();
}

void SeriesSession::set_calibration(const Calibration& calibration) {
  require_open();
  if (calibration == *calibration_) return;
  validate_calibration(calibration, series_->format.shape);
  calibration_ = std::make_shared<const Calibration>(calibration);
}

void SeriesSession::submit_frame(FrameInput input) {
  require_open();
  validate_input(input, series_->format);
  translate_opencl_errors([&] { executor_->submit_frame(std::move(input), calibration_); });
}

std::optional<FrameResult> SeriesSession::receive_result() {
  if (!series_) throw std::logic_error("the session has been moved from");
  const auto frame = series_->computed_frames.pop();
  if (!frame) return std::nullopt;
  return executor_->download_result(**frame);
}

std::future<SeriesResult> SeriesSession::finish_series() {
  require_open();
  auto result = series_->result.get_future();
  is_finished_ = true;
  executor_->finish_series();
  return result;
}

int SeriesSession::get_capacity() const { return series_ ? series_->capacity : 0; }

void SeriesSession::require_open() const {
  if (!series_ || is_finished_) throw std::logic_error("the session has been finished or moved from");
}

}  // namespace driftd
