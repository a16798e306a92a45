#include "daemon/readers/scan.hpp"

#include <fcntl.h>
#include <ranges>

#include <algorithm>
#include <deque>
#include <format>
#include <future>
#include <stdexcept>

#include "daemon/readers/file_pattern.hpp"
#include "daemon/readers/formats.hpp"
#include "daemon/system/file.hpp"
#include "pipeline/concurrency/thread_pool.hpp"

namespace driftd {
namespace {

void validate_scan_frame_count(std::size_t frame_count) {
  if (frame_count <= max_scan_frame_count) return;
  throw std::runtime_error(std::format("there are {} frames; the limit is {}", frame_count, max_scan_frame_count));
}

Scan open_by_content(const DatasetUrl& url) {
  if (!std::filesystem::is_regular_file(url.file)) throw std::runtime_error("there is no such file");
  const auto file = std::make_shared<const File>(url.file, O_RDONLY);
  const std::string signature = file->read_text(0, 8);
  const bool is_tiff =
      signature.starts_with("II*") || signature.starts_with("II+") || signature.starts_with({"MM\0", 3});
  const bool is_npy = signature.starts_with("\x93NUMPY");
  const bool is_edf = signature.starts_with('{') || signature.starts_with("\n{") || signature.starts_with("\r\n{");
  if (!is_tiff && !is_npy && !is_edf) return open_hdf5_scan(url);
  if (!url.dataset.empty()) throw std::runtime_error("a dataset is named, but this is not an HDF5 file");
  if (is_tiff) return open_tiff(url.file);
  return is_npy ? open_npy(file) : open_edf(file);
}

template <class Action>
auto run_with_url_in_errors(const DatasetUrl& url, Action action) {
  try {
    return action();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::format("{}: {}", url.to_string(), error.what()));
  }
}

Scan open_single_file(const DatasetUrl& url) {
  Scan scan = run_with_url_in_errors(url, [&] { return open_by_content(url); });
  scan.read = [url, read = std::move(scan.read)](std::size_t index) {
    return run_with_url_in_errors(url, [&] { return read(index); });
  };
  return scan;
}

// Keeps the most recently used file open. Thread-safe.
class OpenFileCache {
 public:
  std::shared_ptr<const Scan> open(const DatasetUrl& url) {
    const std::lock_guard lock(mutex_);
    if (url != url_) scan_ = std::make_shared<const Scan>(open_single_file(url));
    url_ = url;
    return scan_;
  }

 private:
  std::mutex mutex_;
  DatasetUrl url_;
  std::shared_ptr<const Scan> scan_;
};

std::vector<ScanEntry> slice_entries(const std::vector<ScanEntry>& entries, const Slice& slice) {
  const auto frame_count = static_cast<std::int64_t>(entries.size());
  const auto resolve_index = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index + (index < 0 ? frame_count : 0), 0, frame_count);
  };
  std::vector<ScanEntry> selected;
  for (std::int64_t position = resolve_index(slice.start.value_or(0));
       position < resolve_index(slice.stop.value_or(frame_count)); position += slice.step) {
    selected.push_back(entries[position]);
  }
  return selected;
}

std::vector<ScanEntry> slice_entries(const Scan& scan, const Slice& slice) {
  if (!scan.has_stack_per_kind) return slice_entries(scan.entries, slice);
  std::vector<ScanEntry> selected;
  for (const FrameKind kind : {FrameKind::dark, FrameKind::flat, FrameKind::sample}) {
    selected.append_range(slice_entries(scan.get_entries_of_kind(kind), slice));
  }
  return selected;
}

}  // namespace

Frame Scan::read_entry(const ScanEntry& entry) const {
  Frame frame = read(entry.index);
  frame.number = entry.number;
  frame.kind = entry.kind;
  return frame;
}

void Scan::for_each_frame(std::span<const ScanEntry> selected, const std::function<void(Frame)>& callback) const {
  constexpr std::size_t min_prefetch_frame_bytes = 256 << 10;
  constexpr std::size_t max_prefetch_bytes = 256 << 20;
  const std::size_t max_thread_count = get_thread_budget(Bottleneck::cpu);
  std::optional<ThreadPool> pool;  // started by the first large frame
  std::deque<std::future<Frame>> prefetched;
  for (std::size_t next_index = 0; next_index < selected.size() || !prefetched.empty();) {
    Frame frame = prefetched.empty() ? read_entry(selected[next_index++]) : prefetched.front().get();
    if (!prefetched.empty()) prefetched.pop_front();
    const std::size_t frame_bytes = frame.raw.bytes.size();
    const std::size_t prefetch_depth =
        frame_bytes < min_prefetch_frame_bytes ? 0 : std::min(max_thread_count, max_prefetch_bytes / frame_bytes);
    while (prefetched.size() < prefetch_depth && next_index < selected.size()) {
      if (!pool) pool.emplace(max_thread_count);
      prefetched.push_back(pool->submit([this, &entry = selected[next_index++]] { return read_entry(entry); }));
    }
    callback(std::move(frame));
  }
}

std::vector<ScanEntry> Scan::get_entries_of_kind(FrameKind kind) const {
  return entries | std::views::filter([&](const ScanEntry& entry) { return entry.kind == kind; }) |
         std::ranges::to<std::vector>();
}

// The file count may exceed the file descriptor limit, so each file is open only while it is being read.
Scan open_files(const std::vector<std::filesystem::path>& files, const std::string& dataset) {
  const auto cache = std::make_shared<OpenFileCache>();
  std::vector<Scan> scans;
  for (const std::filesystem::path& file : files) {
    const DatasetUrl url{file, dataset};
    scans.emplace_back(open_single_file(url)).read = [=](std::size_t index) { return cache->open(url)->read(index); };
  }
  Scan joined = concatenate_scans(std::move(scans));
  std::int64_t number = 0;
  for (ScanEntry& entry : joined.entries) entry.number = number++;
  return joined;
}

Scan open_scan(const DatasetUrl& url) {
  const auto files = find_matching_files(url.file);
  Scan scan = files.size() == 1 ? open_single_file({files[0], url.dataset}) : open_files(files, url.dataset);
  const std::size_t frame_count = scan.entries.size();
  if (url.slice != Slice{}) scan.entries = slice_entries(scan, url.slice);
  if (!scan.entries.empty()) return scan;
  throw std::runtime_error(std::format("{} selects no frame; the scan has {}", url.to_string(), frame_count));
}

Scan make_sample_scan(std::size_t frame_count, std::function<Frame(std::size_t)> read) {
  validate_scan_frame_count(frame_count);
  Scan scan{.entries = std::vector<ScanEntry>(frame_count), .read = std::move(read)};
  for (std::size_t index = 0; index < frame_count; ++index)
    scan.entries[index] = {index, static_cast<std::int64_t>(index)};
  return scan;
}

Scan concatenate_scans(std::vector<Scan> scans) {
  Scan joined;
  std::vector<std::size_t> start_indices;
  for (const Scan& scan : scans) {
    start_indices.push_back(joined.entries.size());
    validate_scan_frame_count(joined.entries.size() + scan.entries.size());
    for (const ScanEntry& entry : scan.entries)
      joined.entries.push_back({joined.entries.size(), entry.number, entry.kind, entry.energy_ev});
    joined.is_labelled |= scan.is_labelled;
  }
  joined.read = [start_indices,
                 parts = std::make_shared<const std::vector<Scan>>(std::move(scans))](std::size_t index) {
    const auto part_index = std::ranges::upper_bound(start_indices, index) - start_indices.begin() - 1;
    const Scan& scan = (*parts)[part_index];
    return scan.read(scan.entries.at(index - start_indices[part_index]).index);
  };
  return joined;
}

}  // namespace driftd
