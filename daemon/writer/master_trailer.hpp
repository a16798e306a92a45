// An unfinished master ends with its MasterContents as CBOR, after the end of the HDF5 data, where readers ignore it.
// Recovery therefore finishes a series with the same code as a running writer.
#pragma once

#include <optional>

#include "daemon/writer/master_contents.hpp"

namespace driftd {

void append_trailer(const File& master, const MasterContents& contents);

// Opens the parts in `directory`. Returns nullopt for a finished master, which has no trailer.
std::optional<MasterContents> read_trailer(const File& master, const std::shared_ptr<SeriesDirectory>& directory);

}  // namespace driftd
