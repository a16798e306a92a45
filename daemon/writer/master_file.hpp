// Writes NAME.h5 in each state of a series. Every function replaces it atomically and durably, requires the listed rows
// to be on the disk, and may be retried after std::system_error.
#pragma once

#include "daemon/writer/master_contents.hpp"

namespace driftd {

// Running: virtual datasets map the parts. Returns the size of the master.
std::uint64_t write_running_master(const SeriesDirectory& directory, const MasterContents& contents);

// At rest: the virtual datasets are in a view file among the parts, behind external links. A copy of the master alone
// then makes its reader fail, whereas HDF5 reads a missing virtual source as fill values. `view_index` must be new.
void write_resting_master(const SeriesDirectory& directory, const MasterContents& contents, int view_index);

// Finished: the tables and each stack up to `max_consolidated_bytes` are copied into the master, if the disk has the
// space, and the rest is linked as at rest. Frees the unused space of the parts and releases the series lock.
void write_finished_master(SeriesDirectory& directory, MasterContents contents,
                           std::chrono::system_clock::time_point end_time);

}  // namespace driftd
