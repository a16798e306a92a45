#pragma once

#include <span>
#include <vector>

#include "pipeline/estimation/refiner.hpp"

namespace driftd {

// Keeps one earlier frame whose fit was at rest. With the reference, it shows whether a sample has moved behind a
// pattern.
class Witness {
 public:
  struct Testimony {
    int witness = 0;
    double growth = 0;  // the frame's difference from the reference over the witness's
    bool has_moved = false;
  };

  // `refiner` holds the `reference`.
  Witness(DeviceContext& device, const PyramidGeometry& grid, int capacity, const Pyramid& reference,
          const Pyramid& frames, Refiner& refiner);

  void dismiss();
  // For at most `capacity` frames.
  std::vector<Testimony> question(std::span<const int> frames, bool has_flat);
  // Whether it is the present witness's.
  bool stands_by(const Testimony& testimony) const { return testimony.witness == number_; }
  // The frame takes over if it would tell more.
  void offer(int frame, const Testimony& testimony);

 private:
  // The tiles of one level that do not depend on the frame in question.
  struct Level {
    int level = 0;
    double change = 0;
    TileList reference_alone;
    TileList reference_to_witness;
  };

  const PyramidGeometry& grid_;
  const Pyramid& reference_;
  const Pyramid& frames_;
  Refiner& from_reference_;
  Refiner from_witness_;
  int number_ = 0;
  std::vector<Level> levels_;  // none without a witness
};

}  // namespace driftd
