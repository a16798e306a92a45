#include "daemon/offline/stored_transforms.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <stdexcept>

#include "daemon/hdf5/input_file.hpp"

namespace driftd {
namespace {

constexpr std::size_t affine_matrix_size = AffineTransform{}.matrix.size();

// A binned pixel lies at the centre of its block.
AffineTransform make_binned_to_detector(Point roi_origin, Point binning) {
  return {{binning.x, 0, roi_origin.x + (binning.x - 1) / 2, 0, binning.y, roi_origin.y + (binning.y - 1) / 2}};
}

// The dataset stores (row, column).
Point read_point(const Hdf5InputFile& file, const std::string& path) {
  const std::vector<double> numbers = file.read_doubles(path);
  if (numbers.size() < 2) throw std::runtime_error(path + " has fewer than 2 values");
  return {numbers[1], numbers[0]};
}

}  // namespace

StoredTransforms::StoredTransforms(const std::filesystem::path& file) : file_(file) {
  try {
    const Hdf5InputFile input(file);
    if (!input.find_dataset("/entry/process/roi"))
      throw std::runtime_error("it is not a driftd series file with frames");
    const Point size = read_point(input, "/entry/process/detector_shape");
    detector_shape_ = {static_cast<int>(size.y), static_cast<int>(size.x)};
    to_detector_ =
        make_binned_to_detector(read_point(input, "/entry/process/roi"), read_point(input, "/entry/process/binning"));
    matrices_ = input.read_doubles("/entry/drift/transform");
    statuses_ = input.read_integers("/entry/drift/status");
    const bool is_complete = matrices_.size() == statuses_.size() * affine_matrix_size &&
                             std::ranges::all_of(matrices_, [](double value) { return std::isfinite(value); });
    if (!is_complete) throw std::runtime_error("transforms are missing; is its .parts directory beside it?");
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::format("cannot read transforms from {}: {}", file.string(), error.what()));
  }
}

void StoredTransforms::validate_input(std::size_t frame_count, Shape detector_shape) const {
  if (frame_count == statuses_.size() && detector_shape == detector_shape_) return;
  throw std::runtime_error(
      std::format("{} has transforms for {} frames of {} x {} pixels, but the input has {} of {} x {}", file_.string(),
                  statuses_.size(), detector_shape_.row_count, detector_shape_.column_count, frame_count,
                  detector_shape.row_count, detector_shape.column_count));
}

AffineTransform StoredTransforms::get_transform(std::size_t frame_index, const CorrectionOptions& options) const {
  AffineTransform stored;
  std::copy_n(&matrices_.at(frame_index * affine_matrix_size), affine_matrix_size, stored.matrix.begin());
  const Region roi = options.roi.value_or(Region{});
  const AffineTransform current_to_detector = make_binned_to_detector(
      {1.0 * roi.column, 1.0 * roi.row}, {1.0 * options.binning.column_count, 1.0 * options.binning.row_count});
  if (current_to_detector == to_detector_) return stored;
  return current_to_detector.inverse() * to_detector_ * stored * to_detector_.inverse() * current_to_detector;
}

}  // namespace driftd
