// Masked normalised cross-correlation over all shifts (Padfield 2012). The images are band-passed, so the mean terms
// are omitted. Each image occupies two complex planes: mask + i image^2, and the image.

enum { FFT_AREA = FFT_SIZE * FFT_SIZE };

// Work-groups: 1, rows, inputs. Adds the bands coarser than `first_level`, because a noisy or smooth sample has signal
// only there.
kernel void prepare_correlation_input(global const float* restrict bands, Levels levels, int first_level,
                                      global const CorrelationInput* restrict inputs, global float2* restrict planes) {
  const CorrelationInput input = inputs[get_group_id(2)];
  const int y = get_group_id(1);
  global float2* output = planes + get_group_id(2) * 2 * FFT_AREA + y * FFT_SIZE;
  const Plane finest = levels.level[first_level].plane;
  FOR_EACH_IN_GROUP(x, FFT_SIZE) {
    const float2 point = (float2)(x, y) + compute_displacement(input.motion, (float2)(x, y));
    const bool is_inside = point.x >= 0 && point.y >= 0 && point.x <= finest.width - 1 && point.y <= finest.height - 1;
    float value =
        is_inside ? sample_bilinear_clamped(GET_IMAGE(bands, finest, input.frame_index), GET_PLANE_SIZE(finest), point)
                  : NAN;
    for (int level = first_level + 1; level < levels.level_count && !isnan(value); ++level) {
      const Plane plane = levels.level[level].plane;
      const float coarse_value = sample_bilinear_clamped(GET_IMAGE(bands, plane, input.frame_index),
                                                         GET_PLANE_SIZE(plane), point / (1 << (level - first_level)));
      value += isnan(coarse_value) ? 0 : coarse_value;
    }
    // Scales the squares to the magnitude of the mask, since they share the rounding error of one FFT.
    value *= 16;
    output[x] = isnan(value) ? 0 : (float2)(1, value * value);
    output[FFT_AREA + x] = isnan(value) ? 0 : (float2)(value, 0);
  }
}

// Work-groups: 1, rows, frames x rotations. After the inverse FFT the planes hold overlap + i frame energy, and cross
// energy + i reference energy.
kernel void multiply_spectra(global const float2* restrict frames, global const float2* restrict references,
                             int rotation_count, global float2* restrict surfaces) {
  global const float2* frame = frames + get_group_id(2) / rotation_count * 2 * FFT_AREA;
  global const float2* reference = references + get_group_id(2) % rotation_count * 2 * FFT_AREA;
  global float2* output = surfaces + get_group_id(2) * 2 * FFT_AREA;
  const int y = get_group_id(1);
  FOR_EACH_IN_GROUP(x, FFT_SIZE) {
    const int bin_index = y * FFT_SIZE + x;
    const int mirrored_index = (FFT_SIZE - y) % FFT_SIZE * FFT_SIZE + (FFT_SIZE - x) % FFT_SIZE;
    const float2 conjugate = (float2)(1, -1);
    const float2 frame_mask = 0.5f * (frame[bin_index] + conjugate * frame[mirrored_index]);
    const float2 reference_mask = 0.5f * (reference[bin_index] + conjugate * reference[mirrored_index]);
    const float2 reference_squares = conjugate * (reference[bin_index] - reference_mask).yx;
    output[bin_index] = multiply_conjugate(frame[bin_index], reference_mask) / FFT_AREA;
    output[FFT_AREA + bin_index] =
        add_times_i(multiply_conjugate(frame[FFT_AREA + bin_index], reference[FFT_AREA + bin_index]),
                    multiply_conjugate(frame_mask, reference_squares)) /
        FFT_AREA;
  }
}

// Work-groups: 1, rows, surfaces. Writes (correlation, overlap) to the first plane. The correlation is -1 where the
// overlap is too small.
kernel void normalise_correlation(global const float2* restrict references, int rotation_count,
                                  global float2* surfaces) {
  // The DC term of a spectrum is the sum of its image.
  const float2 reference_totals = references[get_group_id(2) % rotation_count * 2 * FFT_AREA];
  global float2* row = surfaces + get_group_id(2) * 2 * FFT_AREA + get_group_id(1) * FFT_SIZE;
  FOR_EACH_IN_GROUP(x, FFT_SIZE) {
    const float2 first_plane = row[x];
    const float2 second_plane = row[FFT_AREA + x];
    const bool has_overlap = first_plane.x > 0.3f * reference_totals.x && second_plane.y > 0.2f * reference_totals.y &&
                             first_plane.y > 1e-4f * second_plane.y;
    row[x] = (float2)(has_overlap ? second_plane.x / sqrt(first_plane.y * second_plane.y) : -1, first_plane.x);
  }
}
