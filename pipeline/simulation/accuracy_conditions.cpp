#include "pipeline/simulation/accuracy_conditions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace driftd {
namespace {

// Adds `get_offset(row)` to each pixel.
void add_row_offsets(Image& image, const std::function<double(int row)>& get_offset) {
  for (int y = 0; y < image.shape.row_count; ++y) {
    const auto offset = static_cast<float>(get_offset(y));
    for (int x = 0; x < image.shape.column_count; ++x) image.at(y, x) += offset;
  }
}

SceneGenerator make_lattice_scene(double period) {
  return [period](Shape shape, std::uint64_t /*seed*/) { return make_lattice_specimen(shape, period, 33); };
}

std::vector<SceneGenerator> list_lattice_scenes() {
  return {make_lattice_scene(11.3), make_lattice_scene(21.7), make_lattice_scene(30.3), make_lattice_scene(42.9)};
}

MotionGenerator make_random_jumps(double max_shift) {
  return [max_shift](const SyntheticSeries& series, int frame_count) {
    return make_random_shifts(frame_count, max_shift, series.seed);
  };
}

// A random walk that is offset by up to 50 px on each axis from frame 2 on.
std::vector<AffineTransform> generate_single_jump(const SyntheticSeries& series, int frame_count) {
  std::vector<AffineTransform> truth = series.generate_motion(frame_count, 0.5);
  const AffineTransform jump = make_random_shifts(2, 50, series.seed).back();
  for (int index = 2; index < frame_count; ++index) truth[index] = jump * truth[index];
  return truth;
}

// A random walk with a rotation by `get_degrees(index)` about the centre.
MotionGenerator make_rotating_motion(double (*get_degrees)(int index)) {
  return [get_degrees](const SyntheticSeries& series, int frame_count) {
    std::vector<AffineTransform> truth = series.generate_motion(frame_count, 1);
    add_rotation(truth, get_centre(series.frame_shape),
                 [&](int index) { return get_degrees(index) * std::numbers::pi / 180; });
    return truth;
  };
}

// By the last frame, the left of the sample has lost 30% of its contrast and the right 90%.
Image render_fading_contrast(const FrameContext& frame) {
  Image view = frame.render_view();
  const double boundary_x = frame.truth(get_centre(frame.shape)).x;
  for (int x = 0; x < frame.shape.column_count; ++x) {
    const auto contrast = static_cast<float>(1 - frame.progress * (0.6 + 0.3 * std::tanh((x - boundary_x) / 20)));
    for (int y = 0; y < frame.shape.row_count; ++y) view.at(y, x) *= contrast;
  }
  return view;
}

Image render_moving_part(const FrameContext& frame) {
  const double radius = std::sqrt(static_cast<double>(frame.shape.get_pixel_count()) / 5 / std::numbers::pi);
  const Image part_mask =
      make_disc_image(frame.shape, {0.3 * frame.shape.column_count, 0.35 * frame.shape.row_count}, radius, 1);
  return render_view_with_moving_part(frame.specimen, frame.truth, part_mask, {0.6 * frame.index, 0.3 * frame.index});
}

Image render_drifting_stripes(const FrameContext& frame) {
  Image view = frame.render_view();
  add_row_offsets(view, [&](int row) { return 0.03 * std::sin(row / 3.0 + 0.7 * frame.index); });
  return view;
}

// Nearly opaque blades that cover a tenth of the frame on each side.
Image make_slit_absorbance(Shape shape) {
  Image image = make_filled_image(shape, 0);
  const Point centre = get_centre(shape);
  for (int y = 0; y < shape.row_count; ++y) {
    for (int x = 0; x < shape.column_count; ++x) {
      const double edge_distance =
          std::max(std::abs(x - centre.x) - 0.4 * shape.column_count, std::abs(y - centre.y) - 0.4 * shape.row_count);
      image.at(y, x) = static_cast<float>(2 + 2 * std::tanh(edge_distance));
    }
  }
  return image;
}

void add_detector_defects(Image& counts, const FrameContext& frame) {
  for (int zinger = 0; zinger < 60; ++zinger) counts.pixels[frame.generator() % counts.pixels.size()] += 40000;
  for (std::size_t index = 0; index < counts.pixels.size(); index += 487) counts.pixels[index] = 0;
  std::fill_n(&counts.at(frame.shape.row_count / 2, 0), 10 * frame.shape.column_count, 0);
}

void add_row_noise(Image& counts, const FrameContext& frame) {
  std::normal_distribution<double> offset(0, 40);
  add_row_offsets(counts, [&](int /*row*/) { return offset(frame.generator); });
}

void append_condition_frames(SyntheticSeries& series, const AccuracyCondition& condition, const Specimen& specimen,
                             const Image& fixed_absorbance) {
  std::mt19937_64 generator(series.seed);
  for (int index = 0; const AffineTransform& truth : condition.generate_motion(series, condition.frame_count)) {
    const FrameContext context{specimen, series.frame_shape, truth, index, index / (condition.frame_count - 1.0),
                               generator};
    const bool is_blank = std::ranges::contains(condition.blank_indices, index);
    series.append_frames({truth}, [&](int /*index*/) {
      return combine_images(is_blank ? make_filled_image(series.frame_shape, index % 2 == 0 ? 0 : INFINITY)
                                     : condition.render_absorbance(context),
                            fixed_absorbance, std::plus());
    });
    SyntheticFrame& frame = series.frames.back();
    frame.is_blank = is_blank;
    if (condition.add_detector_artefacts) {
      Image counts = to_image(frame.raw);
      condition.add_detector_artefacts(counts, context);
      frame.raw = make_raw_frame(PixelType::float32, series.frame_shape, std::move(counts.pixels));
    }
    ++index;
  }
}

}  // namespace

std::vector<SceneGenerator> list_standard_scenes() {
  return {[](Shape shape, std::uint64_t seed) { return Specimen::make_grains(shape, seed); },
          [](Shape shape, std::uint64_t seed) { return make_spot_specimen(shape, 12, 3, seed); },
          [](Shape shape, std::uint64_t seed) {
            return Specimen{scale_image(make_spot_specimen(shape, 80, 9, seed).absorbance, 0.25F)};
          },
          make_lattice_scene(16.3)};
}

MotionGenerator make_random_motion(double step, double max_degrees, double max_scale_change, double max_shear) {
  return [=](const SyntheticSeries& series, int frame_count) {
    return series.generate_motion(frame_count, step, max_degrees, max_scale_change, max_shear);
  };
}

std::vector<AccuracyCondition> list_accuracy_conditions() {
  constexpr Shape small_shape{128, 256};
  const auto make_flat_residual = [](Shape shape) { return make_fixed_pattern(shape, 0.02F); };
  const auto make_strong_pattern = [](Shape shape) { return make_fixed_pattern(shape, 0.08F); };
  return {
      {.name = "clean", .description = "4000 photons per pixel"},
      {.name = "low-dose", .description = "25 photons per pixel", .dose = 25},
      {.name = "jumps", .description = "shifts of up to 55 px", .generate_motion = make_random_jumps(55)},
      {.name = "rotation",
       .description = "up to 4 degrees",
       .model = MotionModel::rigid,
       .generate_motion = make_random_motion(1.5, 4)},
      {.name = "zoom",
       .description = "up to 3%",
       .model = MotionModel::similarity,
       .generate_motion = make_random_motion(1.5, 0, 0.03)},
      {.name = "shear",
       .description = "up to 2%",
       .model = MotionModel::affine,
       .generate_motion = make_random_motion(1.5, 0, 0, 0.02)},
      {.name = "fading-contrast", .description = "30% to 90% is lost", .render_absorbance = render_fading_contrast},
      {.name = "stale-flat", .description = "2% fixed-pattern noise", .make_fixed_absorbance = make_flat_residual},
      {.name = "detector-defects",
       .description = "zingers, dead pixels, a gap",
       .add_detector_artefacts = add_detector_defects},
      {.name = "moving-part", .description = "a fifth moves independently", .render_absorbance = render_moving_part},
      {.name = "blanks", .description = "3 frames without the sample", .blank_indices = {4, 5, 10}},
      {.name = "fixed-pattern",
       .description = "no flat, 8% fixed-pattern noise",
       .has_flat = false,
       .make_fixed_absorbance = make_strong_pattern},
      {.name = "slits",
       .description = "no flat, slits on all sides",
       .has_flat = false,
       .make_fixed_absorbance = make_slit_absorbance},
      {.name = "stripes", .description = "3% stripes drift in the beam", .render_absorbance = render_drifting_stripes},
      {.name = "row-noise", .description = "row offsets of 1% of the beam", .add_detector_artefacts = add_row_noise},
      {.name = "fixed-pattern-small",
       .description = "no flat, 8% fixed-pattern noise",
       .frame_shape = small_shape,
       .has_flat = false,
       .make_fixed_absorbance = make_strong_pattern},
      {.name = "lattice-jumps",
       .description = "shifts of up to 43 px",
       .frame_shape = small_shape,
       .scenes = list_lattice_scenes(),
       .generate_motion = make_random_jumps(43)},
      {.name = "lattice-single-jump",
       .description = "up to 50 px, 60 photons per pixel",
       .frame_shape = small_shape,
       .scenes = list_lattice_scenes(),
       .dose = 60,
       .generate_motion = generate_single_jump},
      {.name = "slow-rotation",
       .description = "0.15 degrees per frame, 100 photons per pixel",
       .frame_shape = small_shape,
       .dose = 100,
       .generate_motion = make_rotating_motion([](int index) { return 0.15 * index; })},
      {.name = "rotation-step",
       .description = "no flat, 0.9 degrees once, 30 photons per pixel",
       .frame_shape = small_shape,
       .dose = 30,
       .has_flat = false,
       .generate_motion = make_rotating_motion([](int index) { return index < 2 ? 0 : 0.9; })},
  };
}

std::vector<SyntheticSeries> generate_condition_series(const AccuracyCondition& condition) {
  const Shape shape = condition.frame_shape;
  const Image fixed_absorbance =
      condition.make_fixed_absorbance ? condition.make_fixed_absorbance(shape) : make_filled_image(shape, 0);
  std::vector<SyntheticSeries> all_series;
  for (std::uint64_t seed = 1; const SceneGenerator& make_specimen : condition.scenes) {
    SyntheticSeries& series = all_series.emplace_back(shape, condition.dose, seed++);
    series.options.registration.model = condition.model;
    if (!condition.has_flat)
      series.calibration = std::make_shared<const Calibration>(Calibration{.dark = series.calibration->dark});
    append_condition_frames(series, condition, make_specimen(shape, series.seed), fixed_absorbance);
  }
  return all_series;
}

}  // namespace driftd
