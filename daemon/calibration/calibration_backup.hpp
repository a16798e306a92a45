// Keeps a copy of the stream's darks and flats on disk, so that they survive an unclean stop.
#pragma once

#include <filesystem>
#include <map>

#include "daemon/calibration/correction_settings.hpp"
#include "daemon/system/log.hpp"
#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {

// Identifies a backup. An image is restored only if the files that it replaced are still the configured ones.
struct BackupKey {
  std::filesystem::path directory;
  std::uint64_t dark_urls_hash = 0;
  std::uint64_t flat_urls_hash = 0;
};

// The directory is a hidden one in `output_directory`, specific to this host and `endpoints`.
BackupKey make_backup_key(const std::filesystem::path& output_directory, std::vector<std::string> endpoints,
                          const CorrectionSettings& settings);

// One immutable file per image. I/O errors are logged, not thrown. Not thread-safe.
class CalibrationBackup {
 public:
  // Returns the intact images, oldest first.
  std::vector<SharedCalibrationImage> restore_images(const BackupKey& key);

  // Makes `images` the content of the backup. On return they survive SIGKILL; they are synced in the background.
  void save_images(const BackupKey& key, const std::vector<SharedCalibrationImage>& images);

  // Blocks until the backup is removed.
  void remove_images();

 private:
  std::filesystem::path make_unique_path(const std::filesystem::path& directory);

  std::map<SharedCalibrationImage, std::filesystem::path> paths_;
  std::int64_t last_sequence_number_ = 0;
  ThrottledLog error_log_;
  ThreadPool sync_pool_{1, 1024};
};

}  // namespace driftd
