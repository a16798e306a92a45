#pragma once

#include "daemon/writer/part_file.hpp"

namespace driftd {

struct Slot {
  std::shared_ptr<PartFile> part;
  std::uint64_t row = 0;
  std::size_t stripe = 0;  // equal for all rows of a part
};

struct PartGrowthPolicy {
  std::size_t stripe_count = 1;
  std::uint64_t initial_capacity = 2;  // minimum number of rows per part
  std::uint64_t growth_divisor = 1;    // a new part holds at least the stripe's current row count divided by this
};

// Assigns each image of a stack to a row of a part file. Writes to one file are serialised by its lock, so large images
// are striped round-robin over several parts. Part capacity grows geometrically, because a reader needs a file
// descriptor for each part.
class SlotAllocator {
 public:
  // Part files are named `name_prefix`_NNN.h5.
  SlotAllocator(std::shared_ptr<SeriesDirectory> directory, std::string name_prefix, DatasetSpec spec,
                PartGrowthPolicy growth);

  const DatasetSpec& get_spec() const { return spec_; }
  // May be retried after a failure.
  Slot allocate_slot();

 private:
  std::shared_ptr<SeriesDirectory> directory_;
  std::string name_prefix_;
  DatasetSpec spec_;
  PartGrowthPolicy growth_;
  std::vector<std::shared_ptr<PartFile>> stripe_parts_;
  std::uint64_t row_count_ = 0;
  int part_count_ = 0;
};

}  // namespace driftd
