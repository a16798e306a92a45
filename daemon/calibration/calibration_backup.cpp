#include "daemon/calibration/calibration_backup.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <set>

#include "daemon/system/file.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

// A file is this header, in the host's byte order, and then the pixels.
struct BackupHeader {
  std::uint64_t checksum = 0;  // of the file with this field zero; a power cut can leave unsynced blocks zeroed
  std::uint64_t urls_hash = 0;
  std::int64_t is_flat = 0;
  std::int64_t frame_count = 0;
  Shape shape;
  std::array<double, 3> acquisition{};  // `run_acquisition_fields`; NaN if unknown
  std::array<char, 128> source{};
};

std::uint64_t hash_bytes(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::uint64_t hash_urls(const std::vector<DatasetUrl>& urls) {
  std::string text;
  for (const DatasetUrl& url : urls) text += url.to_string() + '\n';
  return std::hash<std::string>{}(text);
}

std::uint64_t get_urls_hash(const BackupKey& key, bool is_flat) {
  return is_flat ? key.flat_urls_hash : key.dark_urls_hash;
}

std::uint64_t compute_checksum(BackupHeader header, const Image& image) {
  header.checksum = 0;
  return hash_bytes(std::as_bytes(std::span(&header, 1))) ^ hash_bytes(std::as_bytes(std::span(image.pixels)));
}

void remove_backup_file(const std::filesystem::path& path) {
  ::unlink(path.c_str());
  ::rmdir(path.parent_path().c_str());  // fails unless this was the last file
}

void write_backup_file(const std::filesystem::path& path, const BackupKey& key, const CalibrationImage& run) {
  const bool is_flat = run.role == CalibrationRole::flat;
  BackupHeader header{.urls_hash = get_urls_hash(key, is_flat),
                      .is_flat = is_flat ? 1 : 0,
                      .frame_count = run.frame_count,
                      .shape = run.image->shape};
  std::ranges::transform(run_acquisition_fields, header.acquisition.begin(),
                         [&](auto field) { return (run.acquisition.*field).value_or(NAN); });
  run.source.copy(header.source.data(), header.source.size() - 1);
  header.checksum = compute_checksum(header, *run.image);

  const std::filesystem::path temporary_path = path.string() + ".tmp";
  std::filesystem::create_directory(path.parent_path());
  try {
    {
      const File file(temporary_path, O_WRONLY | O_CREAT | O_EXCL);
      file.write(0, std::as_bytes(std::span(&header, 1)));
      file.write(sizeof header, std::as_bytes(std::span(run.image->pixels)));
    }
    std::filesystem::rename(temporary_path, path);
  } catch (const std::system_error&) {
    remove_backup_file(temporary_path);
    throw;
  }
}

// Throws std::runtime_error unless the file is intact and matches `key`.
SharedCalibrationImage read_backup_file(const std::filesystem::path& path, const BackupKey& key) {
  const File file(path, O_RDONLY);
  BackupHeader header;
  file.read(0, std::as_writable_bytes(std::span(&header, 1)));
  if (!is_valid_frame_shape(header.shape.row_count, header.shape.column_count) ||
      file.size() != sizeof header + header.shape.get_pixel_count() * sizeof(float)) {
    throw std::runtime_error("its size does not match its header");
  }
  Image image = make_filled_image(header.shape, 0);
  file.read(sizeof header, std::as_writable_bytes(std::span(image.pixels)));
  if (header.checksum != compute_checksum(header, image)) throw std::runtime_error("its checksum is wrong");
  const CalibrationRole role = header.is_flat != 0 ? CalibrationRole::flat : CalibrationRole::dark;
  if (header.urls_hash != get_urls_hash(key, header.is_flat != 0))
    throw std::runtime_error(std::format("correction.{} has changed", get_enum_name(role)));

  header.source.back() = '\0';
  CalibrationImage run{.role = role,
                       .image = std::make_shared<const Image>(std::move(image)),
                       .source = std::format("{}, before a restart", header.source.data()),
                       .frame_count = header.frame_count,
                       .is_from_stream = true};
  for (std::size_t index = 0; index < header.acquisition.size(); ++index) {
    if (const double value = header.acquisition.at(index); !std::isnan(value))
      run.acquisition.*run_acquisition_fields.at(index) = value;
  }
  return std::make_shared<const CalibrationImage>(std::move(run));
}

void sync_backup_file(const std::filesystem::path& path) {
  const std::filesystem::path directory = path.parent_path();
  for (const std::filesystem::path& entry : {path, directory, directory.parent_path()}) File(entry, O_RDONLY).sync();
}

}  // namespace

BackupKey make_backup_key(const std::filesystem::path& output_directory, std::vector<std::string> endpoints,
                          const CorrectionSettings& settings) {
  // Hosts that share a directory may each have a sender at the same loopback address.
  std::array<char, 256> host_name{};
  ::gethostname(host_name.data(), host_name.size() - 1);
  std::ranges::sort(endpoints);
  const std::size_t hash =
      std::hash<std::string>{}(std::format("{} {}", host_name.data(), join_values(endpoints, " ")));
  return {output_directory / std::format(".calibration-{:016x}", hash), hash_urls(settings.dark),
          hash_urls(settings.flat)};
}

std::vector<SharedCalibrationImage> CalibrationBackup::restore_images(const BackupKey& key) {
  std::set<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(key.directory, error), end; entry != end; entry.increment(error))
    paths.insert(entry->path());
  if (error && error != std::errc::no_such_file_or_directory)
    log_warning("cannot restore darks and flats from {}: {}", key.directory.string(), error.message());

  std::vector<SharedCalibrationImage> images;
  for (const std::filesystem::path& path : paths) {
    const std::string name = path.filename();
    std::from_chars(name.data(), name.data() + name.size(), last_sequence_number_);
    try {
      images.push_back(read_backup_file(path, key));
      paths_.emplace(images.back(), path);
    } catch (const std::system_error& cause) {
      log_warning("a saved dark or flat is not restored: {}", cause.what());
    } catch (const std::runtime_error& cause) {
      log_warning("the dark or flat in {} is not restored: {}", path.string(), cause.what());
      remove_backup_file(path);
    }
  }
  return images;
}

// Names sort oldest first, even if the clock steps back.
std::filesystem::path CalibrationBackup::make_unique_path(const std::filesystem::path& directory) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  last_sequence_number_ = std::max<std::int64_t>(last_sequence_number_ + 1, now.count());
  return directory / std::format("{:020}", last_sequence_number_);
}

void CalibrationBackup::save_images(const BackupKey& key, const std::vector<SharedCalibrationImage>& images) {
  auto obsolete_paths = std::exchange(paths_, {});
  for (const SharedCalibrationImage& image : images) {
    const auto saved = obsolete_paths.find(image);
    if (saved != obsolete_paths.end() && saved->second.parent_path() == key.directory) {
      paths_.insert(obsolete_paths.extract(saved));
      continue;
    }
    const std::filesystem::path path = make_unique_path(key.directory);
    try {
      write_backup_file(path, key, *image);
    } catch (const std::system_error& error) {
      error_log_.log_warning("the {} from {} would not survive a crash: {}", get_enum_name(image->role), image->source,
                             error.what());
      continue;
    }
    paths_.emplace(image, path);
    sync_pool_.post([this, path] {
      try {
        sync_backup_file(path);
      } catch (const std::system_error& error) {
        error_log_.log_warning("a dark or flat may not survive a power cut: {}", error.what());
      }
    });
  }
  // Queued behind the syncs, so that a power cut leaves an image or its replacement.
  for (const auto& entry : obsolete_paths) sync_pool_.post([path = entry.second] { remove_backup_file(path); });
}

void CalibrationBackup::remove_images() {
  save_images({}, {});
  sync_pool_.submit([] {}).wait();
}

}  // namespace driftd
