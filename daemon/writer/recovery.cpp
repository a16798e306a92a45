#include "daemon/writer/recovery.hpp"

#include <fcntl.h>

#include <set>

#include "daemon/system/log.hpp"
#include "daemon/writer/absence_log.hpp"
#include "daemon/writer/master_file.hpp"
#include "daemon/writer/master_trailer.hpp"
#include "daemon/writer/provenance.hpp"

namespace driftd {
namespace {

// Returns false if the series needs no recovery.
bool recover_series(const std::shared_ptr<SeriesDirectory>& directory) {
  if (!directory->try_take_over_lock() || !directory->contains(directory->get_master_name())) return false;
  const std::filesystem::path path = directory->get_master_path();
  std::optional<MasterContents> contents = read_trailer(File(path, O_RDONLY), directory);
  if (!contents) {
    directory->release_lock();
    return false;
  }
  contents->root_attributes.emplace_back("recovered", format_iso_time(std::chrono::system_clock::now()));
  AbsenceLog::list_pending_frames(*contents);
  directory->remove_drafts();
  write_finished_master(*directory, std::move(*contents),
                        std::chrono::file_clock::to_sys(std::filesystem::last_write_time(path)));
  return true;
}

}  // namespace

RecoveryResult recover_interrupted_series(const std::filesystem::path& output_directory) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(output_directory)) {
    if (entry.path().extension() == ".parts" && entry.is_directory()) names.insert(entry.path().stem());
  }
  RecoveryResult result;
  for (const std::string& name : names) {
    try {
      const auto directory = std::make_shared<SeriesDirectory>(output_directory, name);
      if (!recover_series(directory)) continue;
      result.recovered_files.push_back(directory->get_master_path());
      log_warning("recovered the interrupted series {}", directory->get_master_path().string());
    } catch (const std::exception& error) {
      ++result.failure_count;
      log_error("cannot recover the series {}: {}", name, error.what());
    }
  }
  return result;
}

}  // namespace driftd
