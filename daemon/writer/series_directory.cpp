#include "daemon/writer/series_directory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <format>
#include <optional>
#include <sstream>

#include "daemon/system/log.hpp"

namespace driftd {
namespace {

using SeriesTimestamp = std::chrono::sys_time<std::chrono::milliseconds>;

constexpr std::size_t max_title_bytes = 100;
constexpr const char* lock_name = "unfinished";
constexpr const char* draft_extension = ".draft";

std::shared_ptr<const File> open_directory(const std::filesystem::path& path) {
  std::filesystem::create_directories(path);
  return std::make_shared<const File>(path, O_RDONLY | O_DIRECTORY);
}

std::string format_series_timestamp(SeriesTimestamp timestamp) { return std::format("{:%Y%m%dT%H%M%S}Z", timestamp); }

std::optional<SeriesTimestamp> parse_series_timestamp(const std::string& name) {
  SeriesTimestamp timestamp;
  std::istringstream stream(name);
  if (!(stream >> std::chrono::parse("%Y%m%dT%H%M%SZ", timestamp))) return std::nullopt;
  return name.starts_with(format_series_timestamp(timestamp)) ? std::optional(timestamp) : std::nullopt;
}

// Sanitises `title`: its last path component, without an HDF5 extension, restricted to characters that are safe in any
// shell and file system.
std::string make_name_suffix(std::string_view title) {
  title = title.substr(title.find_last_of("/\\") + 1);
  for (const std::string_view extension : {".h5", ".hdf5", ".nxs"}) {
    if (title.ends_with(extension)) title.remove_suffix(extension.size());
  }
  std::string suffix(title.substr(0, max_title_bytes));
  const auto is_unsafe = [](unsigned char character) {
    return std::isalnum(character) == 0 && character != '-' && character != '.';
  };
  std::ranges::replace_if(suffix, is_unsafe, '_');
  return suffix.find_first_not_of("._") == std::string::npos ? "" : "_" + suffix;
}

}  // namespace

SeriesDirectory::SeriesDirectory(std::filesystem::path output_directory, std::string name)
    : configured_path_(std::move(output_directory)),
      name_(std::move(name)),
      output_directory_(open_directory(configured_path_)),
      last_known_path_(output_directory_->get_current_path()) {}

std::shared_ptr<const File> SeriesDirectory::get_output_directory() const {
  const std::lock_guard lock(mutex_);
  return output_directory_;
}

// mkdir is atomic, so only one of several competing processes succeeds.
bool SeriesDirectory::try_reserve_name() {
  const std::lock_guard lock(mutex_);
  if (output_directory_->contains(get_master_name()) ||
      !output_directory_->create_directory(get_parts_directory_name()))
    return false;
  create_lock(*output_directory_);
  return true;
}

// The file gets its name once it is locked, so that a recovery never finds it free. Where the file system has no locks,
// writing goes on, and recovery leaves the series alone.
void SeriesDirectory::create_lock(const File& output_directory) {
  const std::string path = get_part_path(lock_name);
  lock_file_.emplace(output_directory, path + draft_extension, O_RDWR | O_CREAT);
  lock_file_->try_lock();
  output_directory.rename(path + draft_extension, path);
}

bool SeriesDirectory::try_take_over_lock() {
  const std::string path = get_part_path(lock_name);
  const std::lock_guard lock(mutex_);
  try {
    lock_file_.emplace(*output_directory_, path, O_RDWR);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_such_file_or_directory) return false;
    throw;
  }
  // The writer may have finished since the file was opened.
  return lock_file_->try_lock() && output_directory_->contains(path);
}

void SeriesDirectory::release_lock() {
  const std::lock_guard lock(mutex_);
  output_directory_->try_remove(get_part_path(lock_name));
  lock_file_.reset();
}

std::filesystem::path SeriesDirectory::get_master_path() const {
  const std::lock_guard lock(mutex_);
  return last_known_path_ / get_master_name();
}

bool SeriesDirectory::contains(const std::string& name) const { return get_output_directory()->contains(name); }

File SeriesDirectory::open_file(const std::string& name) const { return {*get_output_directory(), name, O_RDWR}; }

void SeriesDirectory::replace_file(const std::string& name, const WriteContents& write_contents) const {
  const auto output_directory = get_output_directory();
  const File parts_directory(*output_directory, get_parts_directory_name(), O_RDONLY | O_DIRECTORY);
  const bool is_master = name == get_master_name();
  replace_file_unsynced(name, [&](const File& file) {
    write_contents(file);
    file.sync();
    if (is_master) parts_directory.sync();
  });
  (is_master ? *output_directory : parts_directory).sync();
}

void SeriesDirectory::replace_file_unsynced(const std::string& name, const WriteContents& write_contents) const {
  const auto output_directory = get_output_directory();
  const std::string draft_name = get_part_path(std::filesystem::path(name).filename().string() + draft_extension);
  try {
    File draft(*output_directory, draft_name, O_RDWR | O_CREAT | O_TRUNC);
    write_contents(draft);
    std::move(draft).close();
    output_directory->rename(draft_name, name);
  } catch (...) {
    output_directory->try_remove(draft_name);
    throw;
  }
}

void SeriesDirectory::remove_drafts() const {
  for (const auto& entry : std::filesystem::directory_iterator(configured_path_ / get_parts_directory_name())) {
    if (entry.path().extension() == draft_extension) std::filesystem::remove(entry);
  }
}

void SeriesDirectory::recreate_if_deleted() {
  const std::lock_guard lock(mutex_);
  if (!output_directory_->contains(get_parts_directory_name())) {
    const auto output_directory = open_directory(configured_path_);
    output_directory->create_directory(get_parts_directory_name());
    create_lock(*output_directory);
    output_directory_ = output_directory;
    last_known_path_ = output_directory->get_current_path();
    log_warning("{} was deleted while it was being written; recreating it",
                (last_known_path_ / get_master_name()).string());
  } else if (const auto current_path = output_directory_->get_current_path(); current_path != last_known_path_) {
    last_known_path_ = current_path;
    log_warning("the output directory has been moved to {}; this series continues there, and the next one starts in {}",
                current_path.string(), configured_path_.string());
  }
}

std::shared_ptr<SeriesDirectory> SeriesNamer::create_series_directory(const std::filesystem::path& output_directory,
                                                                      std::string_view title,
                                                                      std::chrono::system_clock::time_point now) {
  if (scanned_directory_ != output_directory) {
    std::filesystem::create_directories(output_directory);
    for (const auto& entry : std::filesystem::directory_iterator(output_directory)) {
      latest_timestamp_ = std::max(
          latest_timestamp_, parse_series_timestamp(entry.path().filename().string()).value_or(latest_timestamp_));
    }
    scanned_directory_ = output_directory;
  }
  while (true) {
    latest_timestamp_ =
        std::max(std::chrono::floor<std::chrono::milliseconds>(now), latest_timestamp_ + std::chrono::milliseconds(1));
    auto series_directory = std::make_shared<SeriesDirectory>(
        output_directory, format_series_timestamp(latest_timestamp_) + make_name_suffix(title));
    if (series_directory->try_reserve_name()) return series_directory;
  }
}

}  // namespace driftd
