// Specimens and absorbance images for synthetic series.
#pragma once

#include <functional>

#include "pipeline/simulation/microscope.hpp"

namespace driftd {

// Gaussian spots on a zero background.
Specimen make_spot_specimen(Shape frame_shape, int spot_count, double sigma, std::uint64_t seed);
// Gaussian spots on a square lattice. Each site is vacant with probability 1 / `vacancy_interval`; 0 means none is.
Specimen make_lattice_specimen(Shape frame_shape, double period, int vacancy_interval);
// Fine-grained fixed-pattern noise, such as dust, to be added unshifted to every frame.
Image make_fixed_pattern(Shape frame_shape, float rms_absorbance);

// A sharp-edged disc of `absorbance` on a zero background.
Image make_disc_image(Shape frame_shape, Point centre, double radius, float absorbance);

// The view of `specimen` under `drift`. Where `part_mask` is 1, it is translated by an additional `part_shift`.
Image render_view_with_moving_part(const Specimen& specimen, const AffineTransform& drift, const Image& part_mask,
                                   Point part_shift);

Image scale_image(Image image, float factor);
// Applies `combine` element-wise.
Image combine_images(Image first, const Image& second, const std::function<float(float, float)>& combine);

}  // namespace driftd
