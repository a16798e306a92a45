#include "daemon/benchmark/series_evaluation.hpp"

#include <algorithm>
#include <cmath>

namespace driftd {
namespace {

double compute_rms_over_aligned(const SeriesEvaluation& evaluation,
                                const std::function<double(std::size_t)>& get_value) {
  double sum = 0;
  int aligned_count = 0;
  for (std::size_t index = 1; index < evaluation.registrations.size(); ++index) {
    if (evaluation.registrations[index].status != RegistrationStatus::aligned) continue;
    sum += std::pow(get_value(index), 2);
    ++aligned_count;
  }
  return std::sqrt(sum / aligned_count);
}

}  // namespace

void SeriesEvaluation::add_result(const SyntheticSeries& series, const FrameResult& result) {
  errors.push_back(compute_rms_distance(result.registration.transform, series.frames[errors.size()].truth,
                                        series.options.get_binned_shape(series.frame_shape)));
  registrations.push_back(result.registration);
  if (result.new_reference) references.push_back(result.new_reference);
}

int SeriesEvaluation::count_status(RegistrationStatus status) const {
  return static_cast<int>(std::ranges::count(registrations, status, &RegistrationResult::status));
}

double SeriesEvaluation::compute_rms_error() const {
  return compute_rms_over_aligned(*this, [&](std::size_t index) { return errors[index]; });
}

double SeriesEvaluation::compute_rms_uncertainty() const {
  return compute_rms_over_aligned(*this, [&](std::size_t index) { return registrations[index].uncertainty; });
}

double SeriesEvaluation::compute_max_error() const {
  double max_error = 0;
  for (std::size_t index = 0; index < errors.size(); ++index) {
    if (registrations[index].status == RegistrationStatus::aligned) max_error = std::max(max_error, errors[index]);
  }
  return max_error;
}

void submit_synthetic_frame(SeriesSession& session, const SyntheticFrame& frame) {
  session.set_calibration(*frame.calibration);
  session.submit_frame({.raw = frame.raw, .requests_reference = frame.requests_reference});
}

SeriesEvaluation evaluate_series(Pipeline& pipeline, const SyntheticSeries& series) {
  SeriesSession session = pipeline.open_series(series.options, series.frames.front().raw.get_format());
  SeriesEvaluation evaluation;
  for (int index = 0; index < std::ssize(series.frames); ++index) {
    if (index >= session.get_capacity()) evaluation.add_result(series, session.receive_result().value());
    submit_synthetic_frame(session, series.frames[index]);
  }
  while (evaluation.errors.size() < series.frames.size())
    evaluation.add_result(series, session.receive_result().value());
  return evaluation;
}

}  // namespace driftd
