#pragma once

#include <cstdint>
#include <memory>

#include "pipeline/core/registration_result.hpp"

namespace driftd {

// Dust, or noise that is not white, can make an empty field pass for a sample until the sample comes. Tells when a
// frame should take over as the reference, and keeps the other one until it is clear which was the glitch. No device
// is involved.
class Takeover {
 public:
  using SharedReference = std::shared_ptr<const ReferenceImage>;

  // A frame of this contrast is now the reference.
  void begin(double contrast);
  void begin_in_place_of(SharedReference former, double contrast);
  void note_new_flat() { present_.has_new_flat = true; }
  // `drift` is from the first reference, in pixels.
  void note_aligned(double drift, double uncertainty, double contrast);

  // These two are for a frame that is unlike the reference.
  bool is_due(double contrast) const;
  // If the frame looks more like those of the reference that was set aside, hands that back for `present`.
  SharedReference trade(SharedReference present, double contrast);

  // Whether any frame of the series has been aligned, which a takeover would part from the rest.
  bool has_aligned() const { return has_aligned_; }

 private:
  struct Run {
    double contrast = 0;  // of the latest aligned frames; a mean of them has less, for its lack of noise
    std::int64_t frames = 0;
    bool has_new_flat = false;
    bool was_set_aside = false;
  };

  Run present_;
  Run spare_;
  SharedReference spare_reference_;
  std::int64_t streak_ = 0;  // frames aligned since the last takeover or trade
  bool has_aligned_ = false;
  bool is_settled_ = false;  // the sample has shown itself
};

}  // namespace driftd
