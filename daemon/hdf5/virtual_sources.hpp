// Opens input files and validates the sources of virtual datasets. Both functions require an Hdf5Lock.
#pragma once

#include <string>

#include "daemon/hdf5/library.hpp"

namespace driftd {

Hdf5Id open_hdf5_read_only(const std::filesystem::path& path);

// Throws if `dataset` is virtual and maps a file or dataset that cannot be opened, for which HDF5 would silently return
// fill values. `path` names the dataset in the error message.
void require_virtual_sources(const Hdf5Id& dataset, const std::string& path);

}  // namespace driftd
