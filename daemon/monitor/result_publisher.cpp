#include "daemon/monitor/result_publisher.hpp"

#include "daemon/monitor/status_format.hpp"
#include "daemon/stream/encode.hpp"

namespace driftd {
namespace {

constexpr int max_queued_transforms = 10000;
constexpr int max_queued_frames = 8;
constexpr std::chrono::milliseconds zero_timeout{0};

}  // namespace

ResultPublisher::ResultPublisher(const PublishSettings& settings) : pending_frames_(max_queued_frames) {
  if (!settings.transforms.empty()) {
    transform_sender_.emplace(SenderOptions{
        .endpoint = settings.transforms, .should_publish = true, .high_water_mark = max_queued_transforms});
  }
  if (!settings.frames.empty()) {
    frame_sender_.emplace(
        SenderOptions{.endpoint = settings.frames, .should_publish = true, .high_water_mark = max_queued_frames});
    copy_thread_ = std::jthread([this] { send_frames(); });
  }
}

ResultPublisher::~ResultPublisher() { pending_frames_.close(); }

void ResultPublisher::publish_registration(const FrameLabel& label, const RegistrationResult& registration) {
  if (transform_sender_)
    transform_sender_->send({make_text_part(format_registration_json(label, registration))}, zero_timeout);
}

void ResultPublisher::try_publish_frame(const FrameLabel& label, const FrameResult& result) {
  if (frame_sender_ && pending_frames_.get_total_weight() < max_queued_frames) pending_frames_.push({label, result});
}

// Copies the pixels, because a zero-copy send would let a slow subscriber hold a slot of the pipeline's buffer pool.
void ResultPublisher::send_frames() {
  while (std::optional<PendingFrame> pending = pending_frames_.pop()) {
    const auto& [label, result] = *pending;
    const std::span<const float> pixels = result.frame.pixels;
    const Frame frame{
        .raw = make_raw_frame(PixelType::float32, result.frame.shape, std::vector<float>(pixels.begin(), pixels.end())),
        .number = label.frame_number,
        .metadata = {{"series", label.series_number},
                     {"status", std::string(get_enum_name(result.registration.status))}}};
    pending.reset();
    frame_sender_->send(make_array_message(frame), zero_timeout);
  }
}

}  // namespace driftd
