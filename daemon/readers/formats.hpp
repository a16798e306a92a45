// One reader per file format. Each throws std::runtime_error; the caller adds the file name to the message.
#pragma once

#include "daemon/readers/scan.hpp"
#include "daemon/system/file.hpp"

namespace driftd {

Scan open_edf(const std::shared_ptr<const File>& file);
Scan open_npy(const std::shared_ptr<const File>& file);
Scan open_tiff(const std::filesystem::path& path);
// Searches for the image stack unless `url` names a dataset. Labels darks and flats if the file identifies them.
Scan open_hdf5_scan(const DatasetUrl& url);

}  // namespace driftd
