#pragma once

#include <optional>

#include "pipeline/core/processing_options.hpp"

namespace driftd {

// Which frames are averaged into the next reference, and when there are enough of them. No device is involved.
class Renewal {
 public:
  // What a frame whose place is known shows of the present reference.
  struct Sighting {
    double likeness = 0;
    std::optional<double> uncertainty;  // in pixels of the frame, if a quieter reference would lessen it
    double overlap = 1;
    bool is_aligned = true;
  };

  enum class Step {
    drop_mean,
    add_frame,
    adopt_latest_alone,
    // These two also add the frame, and then make the mean the reference.
    adopt_with_error,  // the errors that its frames have in common join the chain
    adopt_in_place     // it was asked for, and so defines the frame of reference, or has only grown
  };

  explicit Renewal(const RegistrationOptions& options) : options_(options) {}

  // The mean begins with the frame that has become the reference.
  void begin_with_reference(bool is_first);
  // A new flat comes with a new energy, whose change of contrast is no reason to give up the reference.
  void expect_new_contrast();
  // A mean would hold a fixed pattern in several places, each drawing frames to it. A single frame holds it at rest.
  void expect_pattern() { has_pattern_ = true; }
  Step advance(const Sighting& sighting, int frames_in_mean);

 private:
  // Change is measured from the first few frames, since a detector whose noise is not white makes even a fresh
  // reference seem unlike.
  struct History {
    int seen = 0;
    int measured = 0;
    double first_likeness = 0;
    double first_uncertainty = 0;
    double recent_uncertainty = 0;

    void add(const Sighting& sighting);
    bool shows_fading(const Sighting& sighting) const;
    bool shows_loss(const Sighting& sighting) const;
  };

  // What the mean is to be, next to the present reference.
  enum class Aim { successor, asked_for, quieter_frame, quieter_mean, none };

  const RegistrationOptions& options_;
  History history_;  // since the reference or the flat was new
  History across_flats_;
  Aim aim_ = Aim::successor;
  bool has_pattern_ = false;
  int adopted_frames_ = 0;  // how many the mean had when it last became the reference
};

}  // namespace driftd
