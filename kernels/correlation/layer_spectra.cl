// Spectra of an unshifted frame and its reference, summed over cells that lie on half rings.

// Window against spectral leakage: the few strong frequencies of a smooth sample would otherwise reach all cells.
INLINE float compute_taper_weight(int index, int length) {
  const float edge_distance = min(index, length - 1 - index);
  return smoothstep(0.0f, (float)get_taper_length(length), edge_distance);
}

// Work-groups: 1, rows, queries. Writes reference band + i frame band, inside `box` and where both are valid.
kernel void pack_image_pair(global const float* restrict reference, global const float* restrict bands, Plane plane,
                            Box box, global const LayerQuery* restrict queries, int first_query,
                            global float2* restrict planes) {
  global const float* band = GET_IMAGE(bands, plane, queries[first_query + get_group_id(2)].frame_index);
  const int y = get_group_id(1);
  FOR_EACH_IN_GROUP(x, FFT_SIZE) {
    const int pixel_index = (box.y + y) * plane.width + box.x + x;
    const float2 pair =
        x < box.width && y < box.height ? (float2)(reference[plane.offset + pixel_index], band[pixel_index]) : 0;
    planes[get_group_id(2) * FFT_AREA + y * FFT_SIZE + x] =
        isnan(pair.x + pair.y) ? 0 : pair * compute_taper_weight(x, box.width) * compute_taper_weight(y, box.height);
  }
}

INLINE float2 get_spectrum_bin(global const float2* plane, int2 bin) {
  return plane[(bin.y + FFT_SIZE) % FFT_SIZE * FFT_SIZE + (bin.x + FFT_SIZE) % FFT_SIZE];
}

INLINE SpectrumCell sum_spectrum_cell(global const float2* plane, int2 corner) {
  float4 sums = 0;
  float3 moments = 0;
  for (int index = 0; index < RING_WIDTH * RING_WIDTH; ++index) {
    const int2 bin = corner + (int2)(index % RING_WIDTH, index / RING_WIDTH);
    const float2 value = get_spectrum_bin(plane, bin);
    const float2 mirrored_conjugate = get_spectrum_bin(plane, -bin) * (float2)(1, -1);
    const float2 reference = value + mirrored_conjugate;
    const float2 frame = (value - mirrored_conjugate).yx * (float2)(1, -1);
    sums += (float4)(dot(reference, reference), dot(frame, frame), multiply_conjugate(frame, reference));
    // Centroid of the moving layer's power within the cell.
    moments += (sqrt(dot(frame - reference, frame - reference) * dot(frame + reference, frame + reference)) + 1e-20f) *
               (float3)(convert_float2(bin), 1);
  }
  const float2 wavenumber = moments.xy / moments.z * (2 * M_PI_F / FFT_SIZE);
  const SpectrumCell cell = {sums.x, sums.y, sums.z, sums.w, wavenumber.x, wavenumber.y};
  return cell;
}

// Work-groups: rings, queries.
kernel void sum_spectrum_cells(global const float2* restrict planes, int first_query,
                               global SpectrumCell* restrict cells) {
  const int ring = get_group_id(0);
  const int cell_count = RING_GROWTH * (ring + 1);
  FOR_EACH_IN_GROUP(index, cell_count) {
    const float angle = M_PI_F * (index + 0.5f) / cell_count;
    const float2 corner = RING_WIDTH * (ring + 1) * (float2)(cos(angle), sin(angle)) - 0.5f * (RING_WIDTH - 1);
    cells[(first_query + get_group_id(1)) * SPECTRUM_CELL_COUNT + get_first_cell_index(ring) + index] =
        sum_spectrum_cell(planes + get_group_id(1) * FFT_AREA, convert_int2(floor(corner + 0.499f)));
  }
}
