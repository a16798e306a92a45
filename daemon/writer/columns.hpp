// The table columns that describe each frame, calibration image and reference image.
#pragma once

#include "daemon/calibration/calibration_set.hpp"
#include "daemon/writer/table.hpp"
#include "pipeline/core/registration_result.hpp"

namespace driftd {

// Row indices into the calibration stacks; -1 means none.
struct CalibrationRows {
  int dark = -1;
  int flat = -1;
  int later_flat = -1;
  int flat_dark = -1;
  int mask = -1;
};

struct FrameRecord {
  Frame frame;                      // without pixels
  RegistrationResult registration;  // `reference_index` is a row of the reference stack
  CalibrationRows calibration_rows;
  float gain = 1;
  float later_flat_weight = 0;
  CalibrationStatus calibration_status = CalibrationStatus::suitable;
  std::optional<bool> maximum_is_invalid;  // of the raw frame; set only with `keep_raw`
  std::optional<int> clipped_count;        // pixels outside `output.range`; set only for uint16 output
};

inline constexpr std::string_view transform_convention =
    "Maps (x, y, 1) of the first reference to (x, y) in the cropped, binned frame. x is the column and y the row; "
    "pixel centres are integers; the margin of the output is not counted.";

void set_drift_columns(Table& table, const FrameRecord& record);
void set_frame_columns(Table& table, const FrameRecord& record);
// `next_row` is the row of the first frame after the image.
void set_calibration_columns(Table& table, const CalibrationImage& calibration_image, std::int64_t next_row);
void set_reference_columns(Table& table, const ReferenceImage& reference, std::int64_t next_row);

}  // namespace driftd
