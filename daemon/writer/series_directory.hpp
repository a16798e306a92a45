// The location of a series on disk: the master file NAME.h5 and the directory NAME.parts beside it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/system/file.hpp"

namespace driftd {

// Accesses files through a descriptor of the output directory, so a series follows a rename of it. Thread-safe.
class SeriesDirectory {
 public:
  using WriteContents = std::function<void(const File&)>;

  SeriesDirectory(std::filesystem::path output_directory, std::string name);

  // Creates the parts directory with a locked file in it, which marks the series as unfinished and shows that its
  // writer
  // is alive. Returns false if the directory or the master already exists.
  bool try_reserve_name();
  // Returns false unless the series is unfinished and its writer is dead.
  bool try_take_over_lock();
  // Marks the series as finished.
  void release_lock();

  std::string get_master_name() const { return name_ + ".h5"; }
  std::string get_parts_directory_name() const { return name_ + ".parts"; }
  std::string get_part_path(const std::string& name) const { return get_parts_directory_name() + "/" + name; }
  std::filesystem::path get_master_path() const;

  bool contains(const std::string& name) const;
  // Atomically replaces `name`, relative to the output directory: readers see the old file or the complete new one.
  // The new file, and the names of all parts, survive a power failure.
  void replace_file(const std::string& name, const WriteContents& write_contents) const;
  // The same without waiting for the disk.
  void replace_file_unsynced(const std::string& name, const WriteContents& write_contents) const;
  // Removes the files of replacements that were interrupted.
  void remove_drafts() const;
  File open_file(const std::string& name) const;

  // Recreates the directories if they have been deleted. Logs a warning if they were deleted or moved.
  void recreate_if_deleted();

 private:
  std::shared_ptr<const File> get_output_directory() const;
  void create_lock(const File& output_directory);

  const std::filesystem::path configured_path_;
  const std::string name_;
  mutable std::mutex mutex_;
  std::shared_ptr<const File> output_directory_;
  std::filesystem::path last_known_path_;
  std::optional<File> lock_file_;
};

// Names start with a UTC timestamp, increased if needed so that they sort after every series in the output directory.
class SeriesNamer {
 public:
  // `title` is untrusted input from the sender.
  std::shared_ptr<SeriesDirectory> create_series_directory(const std::filesystem::path& output_directory,
                                                           std::string_view title,
                                                           std::chrono::system_clock::time_point now);

 private:
  std::filesystem::path scanned_directory_;
  std::chrono::sys_time<std::chrono::milliseconds> latest_timestamp_;
};

}  // namespace driftd
