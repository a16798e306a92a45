#include "daemon/writer/series_file.hpp"

#include <algorithm>
#include <format>
#include <ranges>
#include <system_error>

#include "daemon/writer/master_file.hpp"

namespace driftd {
namespace {

// Incremented only for changes that a reader of the previous version would misinterpret.
constexpr std::int64_t series_format_version = 1;

std::string get_stack_group(StackKind kind) {
  if (kind == StackKind::frames) return "/entry/data";
  if (kind == StackKind::raw) return "/entry/raw";
  if (kind == StackKind::reference) return "/entry/reference";
  return std::format("/entry/calibration/{}", get_enum_name(kind));
}

}  // namespace

std::string get_stack_path(StackKind kind) { return get_stack_group(kind) + "/data"; }

SeriesFile::SeriesFile(std::shared_ptr<SeriesDirectory> directory, const SeriesInfo& info)
    : directory_(std::move(directory)),
      output_(info.output),
      resample_(info.options.resample),
      provenance_(info),
      sender_metadata_(info.start.metadata),
      announced_count_(info.start.frame_count.value_or(0)) {
  for (std::size_t kind = 0; kind <= static_cast<std::size_t>(StackKind::reference); ++kind) {
    image_tables_.emplace_back(get_stack_group(static_cast<StackKind>(kind)));
  }
  set_drift_columns(drift_table_, {});
  drift_table_.discard_row();
}

void SeriesFile::add_image(StackKind kind, const Slot& slot) {
  stacks_.at(static_cast<std::size_t>(kind)).extend(slot.part, slot.row + 1);
}

void SeriesFile::add_calibration_image(const CalibrationImage& calibration_image) {
  Table& table = image_tables_.at(static_cast<std::size_t>(calibration_image.role));
  set_calibration_columns(table, calibration_image, get_frame_count());
  table.end_row();
}

void SeriesFile::add_reference(const ReferenceImage& reference) {
  set_reference_columns(image_tables_.back(), reference, get_frame_count());
  image_tables_.back().end_row();
}

void SeriesFile::add_frame(const FrameRecord& record) {
  if (!valid_area_) {
    const auto& shape = get_stack(StackKind::frames).get_spec().row_shape;
    valid_area_.emplace(Shape{static_cast<int>(shape.at(0)), static_cast<int>(shape.at(1))}, resample_);
  }
  valid_area_->add_frame(record.registration.status == RegistrationStatus::rotating ? AffineTransform{}
                                                                                    : record.registration.transform);
  set_drift_columns(drift_table_, record);
  drift_table_.end_row();
  add_frame_metadata(record);
}

void SeriesFile::add_uncorrected_frame(const FrameRecord& record) {
  raw_table_.set_cell({"frame_id", "the sender's frame number"}, record.frame.number.value_or(0));
  raw_table_.end_row();
  add_frame_metadata(record);
}

void SeriesFile::add_frame_metadata(const FrameRecord& record) {
  if (get_frame_count() == 0) provenance_.add_first_frame(record.frame);
  set_frame_columns(frame_table_, record);
  frame_table_.end_row();
  sender_metadata_.add_row(record.frame);
  if (record.frame.number) absence_log_.record_sample(*record.frame.number);
}

std::vector<Table*> SeriesFile::get_tables() {
  std::vector<Table*> tables{&drift_table_, &frame_table_, &raw_table_, &sender_metadata_.get_table(),
                             &absence_log_.get_table()};
  for (Table& table : image_tables_) tables.push_back(&table);
  return tables;
}

std::uint64_t SeriesFile::publish() {
  for (Table* table : get_tables()) table->flush_blocks(directory_);
  return write_running_master(*directory_, prepare_contents());
}

void SeriesFile::publish_at_rest() {
  // A slow series rests after every frame. A reader whose view is overwritten gets the same rows, and later ones.
  constexpr int max_view_count = 100;
  write_resting_master(*directory_, prepare_contents(), next_view_index_);
  next_view_index_ = (next_view_index_ + 1) % max_view_count;
}

void SeriesFile::finish() { write_finished_master(*directory_, prepare_contents(), std::chrono::system_clock::now()); }

std::vector<std::function<void()>> SeriesFile::take_compression_tasks() {
  std::vector<std::function<void()>> tasks;
  for (PartIndex& stack : stacks_) {
    if (output_.compression == ChunkCompression::none || stack.get_byte_count() <= output_.get_single_file_bytes())
      continue;
    tasks.append_range(stack.take_compression_tasks(output_.compression) | std::views::as_rvalue);
  }
  return tasks;
}

MasterContents SeriesFile::prepare_contents() {
  MasterContents contents{
      .root_attributes = {{"default", "entry"}, {"creator", "driftd"}, {"format_version", series_format_version}},
      .max_consolidated_bytes = output_.get_single_file_bytes(),
      .compression = output_.compression,
      .pending_frames = absence_log_.get_pending_frames(announced_count_)};
  contents.add_group("/entry", "NXentry", {{"default", "data"}});
  contents.add_group("/entry/drift", "NXdata",
                     {{"signal", "shift_x"},
                      {"auxiliary_signals", std::vector<std::string>{"shift_y"}},
                      {"axes", "frame_id"},
                      {"frame_id_indices", std::int64_t{0}}});
  for (const char* path : {"/entry/frames", "/entry/absent", "/entry/calibration"})
    contents.add_group(path, "NXcollection");
  provenance_.add_to_master(contents);
  sender_metadata_.add_to_master(contents);
  if (valid_area_) {
    contents.add_value("/entry/data/valid_area", make_region_value(valid_area_->get_region()),
                       {{"description", "first row, first column, rows, columns: inside the detector in every frame"}});
  }

  directory_->recreate_if_deleted();
  for (std::size_t index = 0; index < stack_kind_count; ++index) {
    const auto kind = static_cast<StackKind>(index);
    if (get_stack(kind).get_row_count() > 0) {
      contents.stacks.emplace_back(get_stack(kind)).recreate_deleted_parts();
    } else if (kind == StackKind::frames) {
      contents.tables.push_back(
          {.specs = {{get_stack_path(kind), PixelType::float32, {0, 0}}}, .newest_rows = {std::vector<std::byte>()}});
    } else {
      continue;
    }
    contents.add_group(get_stack_group(kind), "NXdata", {{"signal", "data"}});
  }
  for (const Table* table : get_tables())
    contents.tables.emplace_back(table->get_contents()).parts.recreate_deleted_parts();
  return contents;
}

}  // namespace driftd
