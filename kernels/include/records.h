// Records and constants shared by the host and the kernels. This file is both C++ and OpenCL C.
// NOLINTBEGIN(modernize-*,*-avoid-c-arrays)
#ifdef __cplusplus
#pragma once
#include <cmath>
namespace driftd::records {
#endif

enum { ROW_SEGMENT_LENGTH = 1024 };  // pixels of a row per work-group

// The displacement of point (x, y) is (xx x + xy y + x, yx x + yy y + y). Unlike a position, it stays precise in float.
typedef struct {
  float xx, xy, x;
  float yx, yy, y;
} Motion;

typedef struct {
  int x, y, width, height;
} Box;

// Layout of one image per frame of a batch. That of frame i starts at float `offset + i * stride` of a buffer.
typedef struct {
  int width, height, offset, stride;
} Plane;

enum { SMALL_GROUP_SIZE = 64 };  // for kernels with one work-group per keypoint or tile

// Normalisation

enum { UINT8, UINT16, UINT32, INT8, INT16, INT32, FLOAT32, FLOAT64 };

typedef struct {
  int pixel_type;
  int width, height;   // of the detector
  int slot_bytes_256;  // size of a raw buffer slot, in units of 256 bytes
  int blends_flats;
  float zinger_threshold;
} RawLayout;

typedef struct {
  int slot;
  int maximum_is_invalid;
  float gain;
  float later_flat_weight;  // 0 to 1, for linear interpolation between two flats
} RawEntry;

// Resampling

enum { NEAREST, LINEAR, CUBIC };

typedef struct {
  Motion motion;
  int frame_index;
  int slot;
} ResampleEntry;

// Pyramid

enum { MAX_LEVELS = 4, NARROW_RADIUS = 3, WIDE_RADIUS = 8, BAND_BLOCK_WIDTH = 112, BAND_BLOCK_HEIGHT = 4 };

typedef struct {
  float low, high;  // percentiles 1 and 99
  float pedestal;   // added before the logarithm
  int zero_is_invalid;
  float invalid_marker;  // pixel value that flags invalid pixels; INFINITY if there is none
} IntensityRange;

typedef struct {
  float narrow[NARROW_RADIUS + 1];
  float wide[WIDE_RADIUS + 1];
} BandTaps;

typedef struct {
  Plane plane;
  int tile_size;  // side length, in pixels of this level
} Level;

typedef struct {
  Level level[MAX_LEVELS];
  int level_count;
} Levels;

enum { ENERGY_GROUP_COUNT = 8 };

// Sums of squares and their sample counts.
typedef struct {
  float band_energy, band_sample_count;
  float noise_energy, noise_sample_count;  // of the second differences; level 0 only
  float intensity_span;                    // IntensityRange::high - low: one unit of level 0, in frame units
} Energy;

// SIFT

enum {
  MAX_OCTAVES = 6,
  SCALES_PER_OCTAVE = 3,                         // DoG layers searched for extrema
  GAUSSIANS_PER_OCTAVE = SCALES_PER_OCTAVE + 3,  // gives each searched DoG layer two neighbours
  BLUR_BLOCK_WIDTH = 96,
  BLUR_BLOCK_HEIGHT = 16,
  BLUR_HALO = 16,
  KEYPOINT_CELL_SIZE = 8,  // each cell keeps only its strongest extremum
  MAX_KEYPOINTS = 768,
  MATCH_QUERIES_PER_GROUP = 8,
  DESCRIPTOR_BYTES = 128
};

static inline float get_base_sigma(void) { return 1.6F; }

typedef struct {
  int radius;
  float weight[BLUR_HALO];
} BlurTaps;

typedef struct {
  Plane plane;  // of the octave's first Gaussian image
  int first_cell;
} Octave;

typedef struct {
  Octave octave[MAX_OCTAVES];
  int octave_count;
  int cell_count;
} Octaves;

typedef struct {
  float x, y, sigma, angle;
  int squared_norm;  // of the descriptor
} Keypoint;

typedef struct {
  float reference_x, reference_y;  // NaN: the keypoint has no match
  float x, y;
} Match;

// RANSAC finds one consensus per model, and a second translation among the outliers of the best one.
enum { TRANSLATION, RIGID, SIMILARITY, AFFINE, MODEL_COUNT, SECOND_TRANSLATION = MODEL_COUNT, CONSENSUS_COUNT };

typedef struct {
  Motion motion;
  float score;  // sum of the inliers' Tukey weights
  int keypoint_count, match_count, inlier_count;
} Consensus;

// Refinement

// A transform about a centre. Each model frees a longer prefix of the fields. Angles are in radians, in detector
// coordinates, where a binned pixel is `pixel_aspect` times as wide as it is high.
typedef struct {
  float x, y, rotation, log_scale, stretch, shear;
} Pose;

static inline Motion pose_to_motion(Pose pose, float centre_x, float centre_y, float pixel_aspect) {
  const float scale = (float)exp(pose.log_scale);
  const float cosine = scale * (float)cos(pose.rotation);
  const float sine = scale * (float)sin(pose.rotation);
  const float stretch = cosine * pose.stretch - sine * pose.shear;
  const float shear = sine * pose.stretch + cosine * pose.shear;
  Motion motion = {cosine - 1 + stretch,          (shear - sine) / pixel_aspect, pose.x,
                   (shear + sine) * pixel_aspect, cosine - 1 - stretch,          pose.y};
  motion.x -= motion.xx * centre_x + motion.xy * centre_y;
  motion.y -= motion.yx * centre_x + motion.yy * centre_y;
  return motion;
}

enum { MAX_TILE_SIZE = 64, TILE_GROUP_SIZE = 128, MAX_TILE_GROUPS = 256 };

// Gauss-Newton terms of one tile of the reference (r) and the warped frame (f). The Hessian and the cost gradient are
// divided by `gradient_energy`.
typedef struct {
  float pixel_count;                                   // 0 if too few pixels are valid
  float reference_energy, frame_energy, cross_energy;  // sums of r r, f f and r f
  float gradient_energy;                               // geometric mean of r's and f's summed squared gradients
  float hessian_xx, hessian_xy, hessian_yy;            // products of r's gradient with f's
  float cost_gradient_x, cost_gradient_y;              // the Hessian times the tile's remaining displacement
  float centroid_x, centroid_y;                        // weighted by r's squared gradient
} Tile;

typedef struct {
  Levels levels;
  float centre_x, centre_y, pixel_aspect;
  int tiles_per_fit;     // capacity of the tile buffer per fit
  int comparison_level;  // level whose tile correlations are kept, to compare competing fits
  int comparison_tile_count;
} FitLayout;

typedef struct {
  Pose pose;
  float uncertainty;
} Solution;

// State and result of one coarse-to-fine refinement. Lengths are in pixels of level 0.
typedef struct {
  int frame_index;
  int min_model, max_model;
  int first_level;      // coarser levels are measured but do not update the pose
  int level;            // next level to measure; -1 when finished
  int iteration_count;  // on `level`
  Pose pose;
  Motion motion;  // `pose` as a displacement field

  int best_level;  // source of the fields below; -1 until a level is significant
  int model;       // the simplest model consistent with the data
  Solution solution[MODEL_COUNT];

  float correlation[MAX_LEVELS];          // tiles weighted by their contrast
  float tile_correlation[MAX_LEVELS];     // tiles weighted equally
  float background_rms[MAX_LEVELS];       // of the reference in its low-contrast tiles
  float residual_uniformity[MAX_LEVELS];  // 1 if all tiles have the same residual; less if a few dominate
  float significance;                     // of the correlation, in standard deviations; maximum over levels
  float residual;                         // RMS over the inlier tiles; minimum over levels
  int has_fixed_pattern;
  int was_locked_to_pattern;  // a level converged to zero shift and was discarded
} Fit;

// Correlation

enum {
  FFT_SIZE = 384,
  PEAK_CELL_SIZE = 8,
  PEAK_CELL_COUNT = FFT_SIZE * FFT_SIZE / (PEAK_CELL_SIZE * PEAK_CELL_SIZE),
  MAX_PEAKS = 6
};

typedef struct {
  Motion motion;  // from the FFT grid to the frame's pyramid level
  int frame_index;
} CorrelationInput;

typedef struct {
  float x, y;
  float correlation;
  float score;  // correlation weighted by overlap; -INFINITY if there is no peak
  int rotation_index;
} Peak;

// Two-layer model: a moving sample and a fixed pattern

// Ring i has (i + 1) x RING_GROWTH cells of RING_WIDTH x RING_WIDTH frequencies.
enum {
  RING_COUNT = 14,
  RING_WIDTH = 6,
  RING_GROWTH = 3,
  SPECTRUM_CELL_COUNT = RING_GROWTH * RING_COUNT * (RING_COUNT + 1) / 2
};

static inline int get_first_cell_index(int ring) { return RING_GROWTH * ring * (ring + 1) / 2; }

// Width in pixels of the window taper that precedes the FFT.
static inline int get_taper_length(int image_size) { return image_size < 128 ? image_size / 4 + 1 : 32; }

// Power spectra and cross-spectrum of the reference (r) and the frame (f), summed over a cell.
typedef struct {
  float reference_power, frame_power;
  float cross_real, cross_imaginary;  // of f times the conjugate of r
  float wavenumber_x, wavenumber_y;   // radians per pixel
} SpectrumCell;

typedef struct {
  int frame_index;
  float x, y;  // shift of the fit under test
} LayerQuery;

enum { LAYER_SEARCH_RADIUS = 12 };  // for the sample's shift, in pixels along each axis

// Chi-squared values are sums over the cells. The confidence region holds the shifts near the minimum in chi-squared.
typedef struct {
  float x, y;  // shift with the minimum chi-squared
  float chi_squared;
  float query_chi_squared;
  float mirrored_chi_squared;   // at (-x, -y), which fits a changing stationary sample equally well
  float one_layer_chi_squared;  // minimum near the best and query shifts, for any sample change but no pattern
  float confidence_radius;      // from (x, y) to the furthest shift in the confidence region
  float query_distance;         // from the query's shift to the confidence region
} LayerFit;

#ifdef __cplusplus
}  // namespace driftd::records
#endif
// NOLINTEND(modernize-*,*-avoid-c-arrays)
