#pragma once

#include "daemon/events/events.hpp"
#include "daemon/hdf5/input_file.hpp"

namespace driftd {

// Reads angle, exposure, energy, monitor and pixel size from the paths that NeXus, Data Exchange and driftd use.
class NexusMetadata {
 public:
  // `aliases` are all the paths of the stack. Uses scalar or per-image datasets in the same NXentry as an alias.
  NexusMetadata(const Hdf5InputFile& file, const DatasetListing& listing,
                const std::vector<const DatasetInfo*>& aliases);

  AcquisitionMetadata at(std::size_t image_index) const;

 private:
  std::vector<std::pair<std::optional<double> AcquisitionMetadata::*, std::vector<double>>> columns_;
};

// Returns 3 for the same group, 2 for equally named groups in one NXentry, 1 for the same NXentry, otherwise 0.
int compute_path_affinity(const DatasetInfo& first, const DatasetInfo& second);
// The maximum over `aliases`.
int compute_path_affinity(const std::vector<const DatasetInfo*>& aliases, const DatasetInfo& second);

}  // namespace driftd
