#include "daemon/writer/columns.hpp"

namespace driftd {

constexpr auto get_enum_names(ReferenceImage::Link /*unused*/) { return make_name_list("measured", "assumed"); }

namespace {

constexpr Column next_row_column{"first_row", "the row of /entry/data/data that followed this image"};

void set_acquisition_columns(Table& table, const AcquisitionMetadata& acquisition) {
  const auto set_if_present = [&](const Column& column, const std::optional<double>& value) {
    if (value) table.set_cell(column, *value);
  };
  set_if_present({"exposure", "", "s"}, acquisition.exposure_s);
  set_if_present({"sender_time", "on the sender's clock", "s"}, acquisition.time_s);
  set_if_present({"energy", "", "eV"}, acquisition.energy_ev);
  set_if_present({"angle", "", "degree"}, acquisition.angle_deg);
  set_if_present({"monitor"}, acquisition.monitor);
}

}  // namespace

void set_drift_columns(Table& table, const FrameRecord& record) {
  const RegistrationResult& registration = record.registration;
  table.set_cell({"frame_id", "the sender's frame number"}, record.frame.number.value_or(0));
  table.set_cell({"transform", transform_convention}, registration.transform);
  table.set_cell({"shift_x", "drift of the image centre towards higher columns", "pixel"}, registration.shift.x);
  table.set_cell({"shift_y", "drift of the image centre towards higher rows", "pixel"}, registration.shift.y);
  table.set_cell({"status", "0: aligned; otherwise the reason, and the frame has the last valid transform"},
                 registration.status);
  table.set_cell({"method", "search method that gave the initial estimate"}, registration.method);
  table.set_cell({"model", "motion model of the transform"}, registration.model);
  table.set_cell({"reference", "the row of /entry/reference that the frame was compared with; -1: none"},
                 registration.reference_index);
  table.set_cell({"keypoints"}, registration.keypoint_count);
  table.set_cell({"matches"}, registration.match_count);
  table.set_cell({"inliers"}, registration.inlier_count);
  table.set_cell({"residual", "RMS residual between regions of the frame", "pixel"}, registration.residual);
  table.set_cell({"correlation", "correlation with the reference"}, registration.correlation);
  table.set_cell({"uncertainty", "expected RMS error of the transform", "pixel"}, registration.uncertainty);
  table.set_cell({"rotation", "as measured, whether or not the transform includes it", "degree"},
                 registration.rotation);
  table.set_cell({"scale", "as measured, whether or not the transform includes it"}, registration.scale);
  table.set_cell({"stretch", "as measured: x grows and y shrinks by this fraction"}, registration.stretch);
  table.set_cell({"shear", "as measured"}, registration.shear);
}

void set_frame_columns(Table& table, const FrameRecord& record) {
  const std::chrono::duration<double> received = record.frame.receive_time.time_since_epoch();
  table.set_cell({"received", "since 1970-01-01T00:00:00Z", "s"}, received.count());
  table.set_cell({"dark", "row of /entry/calibration/dark; -1: none"}, record.calibration_rows.dark);
  table.set_cell({"flat", "row of /entry/calibration/flat; -1: none"}, record.calibration_rows.flat);
  table.set_cell({"flat_dark", "row of /entry/calibration/flat_dark; -1: the dark"}, record.calibration_rows.flat_dark);
  table.set_cell({"mask", "row of /entry/calibration/mask; -1: none"}, record.calibration_rows.mask);
  table.set_cell({"calibration_status", "0: the dark and flat suit the frame; otherwise the reason"},
                 record.calibration_status);
  table.set_cell({"gain", "the normalised frame was multiplied by this"}, record.gain);
  if (record.calibration_rows.later_flat >= 0) {
    table.set_cell({"later_flat", "row of /entry/calibration/flat that was blended in"},
                   record.calibration_rows.later_flat);
    table.set_cell({"later_flat_share"}, record.later_flat_weight);
  }
  if (const auto is_maximum_invalid = record.maximum_is_invalid) {
    table.set_cell({"maximum_is_invalid", "1: the type's maximum marks an invalid pixel in /entry/raw/data"},
                   static_cast<std::uint8_t>(*is_maximum_invalid));
  }
  if (record.clipped_count) table.set_cell({"clipped", "pixels outside output.range"}, *record.clipped_count);
  set_acquisition_columns(table, record.frame.acquisition);
}

void set_calibration_columns(Table& table, const CalibrationImage& calibration_image, std::int64_t next_row) {
  table.set_cell({"source"}, calibration_image.source);
  table.set_cell({"frames", "number of frames reduced to this image"}, calibration_image.frame_count);
  table.set_cell({"status", "0: accepted; otherwise the reason why no frame uses this image"},
                 calibration_image.status);
  table.set_cell(next_row_column, next_row);
  set_acquisition_columns(table, calibration_image.acquisition);
}

void set_reference_columns(Table& table, const ReferenceImage& reference, std::int64_t next_row) {
  table.set_cell({"transform", "maps (x, y, 1) of the first reference to (x, y) of this one"}, reference.transform);
  table.set_cell(
      {"link",
       "assumed: it could not be registered against the previous reference, so the drift between them is unknown"},
      reference.link);
  table.set_cell(next_row_column, next_row);
}

}  // namespace driftd
