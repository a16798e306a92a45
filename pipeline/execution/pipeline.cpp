#include "pipeline/execution/pipeline.hpp"

#include <algorithm>
#include <stdexcept>

#include "pipeline/core/validation.hpp"
#include "pipeline/execution/executor.hpp"
#include "pipeline/execution/warm_up.hpp"

namespace driftd {

Pipeline::Pipeline(const PipelineOptions& options) {
  validate_tuning(options.tuning);
  executor_ = translate_opencl_errors([&] { return std::make_shared<Executor>(options); });
  warm_up_kernels(*this);
  take_stage_seconds();
}

Pipeline::~Pipeline() { executor_->stop(); }

SeriesSession Pipeline::open_series(const ProcessingOptions& options, const FrameFormat& format,
                                    RegistrationCallback on_registered) {
  validate_format(format);
  validate_options(options, format.shape);
  auto series = std::make_shared<SeriesChannel>(options, format, std::move(on_registered));
  translate_opencl_errors([&] { executor_->open_series(series); });
  return {executor_, std::move(series)};
}

void Pipeline::cancel(const std::exception_ptr& error) {
  if (!error) throw std::invalid_argument("error is null");
  executor_->cancel(error);
}

RawFrame Pipeline::pin_frame(const RawFrame& frame) {
  validate_raw_frame(frame);
  const auto memory =
      translate_opencl_errors([&] { return executor_->get_device().allocate_pinned_memory(frame.bytes.size()); });
  std::ranges::copy(frame.bytes, memory.get());
  RawFrame pinned = frame;
  pinned.bytes = {memory.get(), frame.bytes.size()};
  pinned.owner = memory;
  pinned.is_pinned = true;
  return pinned;
}

std::map<std::string, double> Pipeline::take_stage_seconds() {
  return translate_opencl_errors([&] { return executor_->get_device().get_profiler().take_seconds(); });
}

}  // namespace driftd
