// Finds the images in an HDF5 file by the conventions that beamlines follow.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <set>
#include <stdexcept>

#include "daemon/readers/formats.hpp"
#include "daemon/readers/nexus_metadata.hpp"
#include "daemon/readers/stored_pixels.hpp"
#include "daemon/system/log.hpp"
#include "pipeline/core/strings.hpp"

namespace driftd {
namespace {

Scan label_scan(Scan scan, FrameKind kind) {
  for (ScanEntry& entry : scan.entries) entry.kind = kind;
  scan.is_labelled = true;
  return scan;
}

std::string format_truncated_list(std::vector<std::string> items) {
  constexpr std::size_t max_item_count = 12;
  const std::size_t omitted_count = items.size() - std::min(items.size(), max_item_count);
  items.resize(items.size() - omitted_count);
  if (omitted_count > 0) items.push_back(std::format("and {} more", omitted_count));
  return join_values(items, ", ");
}

class Hdf5ScanFinder {
 public:
  explicit Hdf5ScanFinder(const DatasetUrl& url) : path_(url.file), file_(path_), listing_(file_.list_datasets()) {
    scope_ = (std::filesystem::path("/") / url.dataset).lexically_normal().string();
    if (scope_.ends_with('/')) scope_.pop_back();
    std::set<std::string> seen_identities;
    for (const DatasetInfo& dataset : listing_.datasets) {
      if (dataset.has_images() && dataset.path.starts_with(scope_ + "/") &&
          seen_identities.insert(dataset.identity).second) {
        stacks_.push_back(&dataset);
      }
    }
  }

  Scan find_scan() const {
    if (const auto named_dataset = file_.find_dataset(scope_)) {
      if (!named_dataset->has_images()) throw_with_listing("the named dataset contains no images");
      return open_nxtomo(*named_dataset).value_or(open_stack(*named_dataset));
    }
    if (file_.read_string_attribute("/", "creator") == "driftd" && scope_.empty()) return open_driftd_series();
    std::vector<Scan> candidates;
    for (const DatasetInfo* dataset : stacks_) {
      if (auto scan = open_nxtomo(*dataset)) candidates.push_back(*std::move(scan));
      if (auto scan = open_sibling_stacks(*dataset)) candidates.push_back(*std::move(scan));
      if (candidates.size() > 1) throw_with_listing("found several scans; name one, as in FILE::/path");
    }
    if (!candidates.empty()) return candidates.front();
    if (auto scan = open_reduced_images()) return *std::move(scan);
    return open_stack(select_unique_stack());
  }

 private:
  [[noreturn]] void throw_with_listing(std::string_view reason) const {
    std::vector<std::string> stacks;
    std::set<std::string> seen_identities;
    for (const DatasetInfo& dataset : listing_.datasets) {
      if (!dataset.has_images() || !seen_identities.insert(dataset.identity).second) continue;
      stacks.push_back(std::format("{} ({})", dataset.path, join_values(dataset.dimensions, " x ")));
    }
    const auto& broken_links = listing_.broken_links;
    throw std::runtime_error(
        std::format("{}. The file contains {}{}", reason, stacks.empty() ? "no images" : format_truncated_list(stacks),
                    broken_links.empty() ? "" : ". Broken links: " + format_truncated_list(broken_links)));
  }

  std::vector<const DatasetInfo*> find_aliases(const DatasetInfo& dataset) const {
    std::vector<const DatasetInfo*> aliases{&dataset};
    for (const DatasetInfo& other : listing_.datasets) {
      if (other.identity == dataset.identity) aliases.push_back(&other);
    }
    return aliases;
  }

  Scan open_stack(const DatasetInfo& dataset) const {
    const PixelLayout layout{*dataset.type,
                             make_checked_shape(dataset.dimensions.end()[-2], dataset.dimensions.back())};
    const auto acquisition = std::make_shared<const NexusMetadata>(file_, listing_, find_aliases(dataset));
    Scan scan =
        make_sample_scan(dataset.get_image_count(), [=, read = file_.make_image_reader(dataset)](std::size_t index) {
          return Frame{.raw = make_frame(layout, [&](auto pixels) { read(index, pixels); }),
                       .acquisition = acquisition->at(index)};
        });
    for (ScanEntry& entry : scan.entries) entry.energy_ev = acquisition->at(entry.index).energy_ev;
    return scan;
  }

  // Files often have masks and previews beside the stack, so a 2D dataset is a candidate only if it is the only one.
  const DatasetInfo& select_unique_stack() const {
    std::vector<const DatasetInfo*> stacks = stacks_;
    if (stacks.empty()) throw_with_listing("no images were found");
    if (stacks.size() > 1)
      std::erase_if(stacks, [](const DatasetInfo* dataset) { return dataset->dimensions.size() == 2; });
    if (stacks.size() != 1 || (stacks_.size() > 1 && stacks[0]->get_name() != "data")) {
      throw_with_listing("the image dataset is ambiguous; name it, as in FILE::/path");
    }
    return *stacks.front();
  }

  const DatasetInfo* find_nearest_key(const DatasetInfo& dataset, std::string_view name) const {
    const DatasetInfo* nearest = nullptr;
    int max_affinity = 0;
    for (const DatasetInfo& key : listing_.datasets) {
      if (key.get_name() != name || !key.type || key.dimensions != std::vector{dataset.get_image_count()}) continue;
      const int affinity = compute_path_affinity(find_aliases(dataset), key);
      if (affinity > max_affinity) std::tie(nearest, max_affinity) = std::pair(&key, affinity);
    }
    return nearest;
  }

  // NXtomo: one stack, and an image_key for each frame. In the ESRF's image_key_control, -1 is an alignment frame.
  std::optional<Scan> open_nxtomo(const DatasetInfo& dataset) const {
    if (dataset.dimensions.size() < 3) return std::nullopt;
    const DatasetInfo* key = find_nearest_key(dataset, "image_key_control");
    if (key == nullptr) key = find_nearest_key(dataset, "image_key");
    if (key == nullptr) return std::nullopt;
    Scan scan = open_stack(dataset);
    const std::vector<std::int64_t> keys = file_.read_integers(key->path);
    for (ScanEntry& entry : scan.entries) {
      constexpr std::array kinds{FrameKind::sample, FrameKind::flat, FrameKind::dark};
      const auto code = static_cast<std::uint64_t>(keys.at(entry.index));
      entry.kind = code < kinds.size() ? kinds.at(code) : FrameKind::skip;
    }
    scan.is_labelled = true;
    return scan;
  }

  // Data Exchange and NSLS-II FXI: sibling datasets of darks, flats and samples, each optional.
  std::optional<Scan> open_sibling_stacks(const DatasetInfo& dataset) const {
    using Names = std::array<const char*, 3>;
    constexpr std::array kinds{FrameKind::dark, FrameKind::flat, FrameKind::sample};
    for (const Names& names : {Names{"data_dark", "data_white", "data"}, Names{"img_dark", "img_bkg", "img_tomo"}}) {
      std::vector<std::pair<const DatasetInfo*, FrameKind>> members;
      for (std::size_t index = 0; index < names.size(); ++index) {
        const DatasetInfo* member = listing_.find(std::format("{}/{}", dataset.get_group_path(), names.at(index)));
        if (member != nullptr && member->has_images()) members.emplace_back(member, kinds.at(index));
      }
      const bool is_generic_data = dataset.get_name() == "data" && dataset.get_group_path() != "/exchange";
      if (members.empty() || members.front().first != &dataset || is_generic_data) continue;
      std::vector<Scan> scans;
      scans.reserve(members.size());
      for (const auto& [member, kind] : members) scans.push_back(label_scan(open_stack(*member), kind));
      Scan joined = concatenate_scans(std::move(scans));
      joined.has_stack_per_kind = true;
      return joined;
    }
    return std::nullopt;
  }

  // The ESRF's reduced darks and flats: darks/N and flats/N, where N is the frame number in the scan.
  std::optional<Scan> open_reduced_images() const {
    std::vector<Scan> scans;
    for (const DatasetInfo* dataset : stacks_) {
      const std::string_view name = dataset->get_name();
      const bool is_dark = dataset->get_group_path().ends_with("/darks");
      std::int64_t number = 0;
      const bool is_numbered = std::from_chars(name.begin(), name.end(), number).ptr == name.end();
      const bool is_reduced =
          dataset->get_image_count() == 1 && (is_dark || dataset->get_group_path().ends_with("/flats"));
      if (!is_numbered || !is_reduced || compute_path_affinity(*dataset, *stacks_.front()) == 0) return std::nullopt;
      scans.push_back(label_scan(open_stack(*dataset), is_dark ? FrameKind::dark : FrameKind::flat));
      scans.back().entries.front().number = number;
    }
    if (scans.empty()) return std::nullopt;
    std::ranges::sort(scans, {}, [](const Scan& scan) { return scan.entries.front().number; });
    return concatenate_scans(std::move(scans));
  }

  bool is_uncorrected() const { return listing_.find("/entry/raw/frame_id") != nullptr; }

  // A series file written by driftd: the raw frames if they were kept, otherwise the corrected frames.
  Scan open_driftd_series() const {
    if (!listing_.broken_links.empty()) throw_with_listing("this series needs its .parts directory beside it");
    const DatasetInfo* raw = listing_.find("/entry/raw/data");
    const DatasetInfo* frames = raw != nullptr ? raw : listing_.find("/entry/data/data");
    if (frames == nullptr || frames->get_image_count() == 0) throw_with_listing("this series has no frames");
    if (raw == nullptr && frames->type != PixelType::float32)
      throw_with_listing("the frames are scaled to uint16, and the series has no raw frames");
    Scan scan = open_stack(*frames);
    const std::vector<std::int64_t> frame_numbers =
        file_.read_integers(is_uncorrected() ? "/entry/raw/frame_id" : "/entry/drift/frame_id");
    for (ScanEntry& entry : scan.entries) entry.number = frame_numbers.at(entry.index);
    if (raw == nullptr) return scan;
    scan.read = [read = std::move(scan.read), binning = file_.read_doubles("/entry/process/binning"),
                 invalid_maximum_flags = file_.read_integers("/entry/frames/maximum_is_invalid")](std::size_t index) {
      Frame frame = read(index);
      frame.raw.maximum_is_invalid |= invalid_maximum_flags.at(index) != 0;
      // The recorded size is that of a binned pixel.
      if (frame.acquisition.pixel_height_m) *frame.acquisition.pixel_height_m /= binning.at(0);
      if (frame.acquisition.pixel_width_m) *frame.acquisition.pixel_width_m /= binning.at(1);
      return frame;
    };
    return add_recorded_calibration(std::move(scan));
  }

  // Uncorrected frames name no images; each takes the last one stored before it, unless that failed its check.
  std::vector<std::int64_t> read_image_rows(const std::string& role, std::size_t sample_count) const {
    if (!is_uncorrected()) return file_.read_integers("/entry/frames/" + role);
    const auto first_rows = file_.read_integers(std::format("/entry/calibration/{}/first_row", role));
    const auto statuses = file_.read_integers(std::format("/entry/calibration/{}/status", role));
    std::vector<std::int64_t> rows;
    while (rows.size() < sample_count) {
      const std::int64_t row = std::ranges::upper_bound(first_rows, std::ssize(rows)) - first_rows.begin() - 1;
      rows.push_back(row >= 0 && statuses.at(row) == 0 ? row : -1);
    }
    return rows;
  }

  // Takes the acquisition values from the image's own columns only: those of the frames must not fill in for them.
  Scan open_recorded_stack(const DatasetInfo& dataset) const {
    Scan scan = open_stack(dataset);
    for (const auto& [name, field] :
         {std::pair("exposure", &AcquisitionMetadata::exposure_s), std::pair("energy", &AcquisitionMetadata::energy_ev),
          std::pair("monitor", &AcquisitionMetadata::monitor)}) {
      const std::string path = std::format("{}/{}", dataset.get_group_path(), name);
      scan.read = [read = std::move(scan.read), field,
                   values = listing_.find(path) != nullptr ? file_.read_doubles(path)
                                                           : std::vector<double>{}](std::size_t index) {
        Frame frame = read(index);
        (frame.acquisition.*field).reset();
        if (index < values.size() && std::isfinite(values[index])) frame.acquisition.*field = values[index];
        return frame;
      };
    }
    return scan;
  }

  // Inserts each recorded dark and flat before the first frame that was corrected with it.
  Scan add_recorded_calibration(Scan samples) const {
    const std::size_t sample_count = samples.entries.size();
    std::vector<Scan> scans{std::move(samples)};
    // Per kind: the index of its first image in the concatenated scan, and the image that each sample used.
    std::vector<std::pair<std::size_t, std::vector<std::int64_t>>> image_references;
    std::size_t total_count = sample_count;
    std::map<std::string, RecordedImages> recorded_images;
    for (const std::string role : {"dark", "flat", "flat_dark"}) {
      const DatasetInfo* images = listing_.find(std::format("/entry/calibration/{}/data", role));
      if (images == nullptr) continue;
      Scan stack = open_recorded_stack(*images);
      recorded_images[role] = {read_image_rows(role, sample_count), stack.read};
      const std::optional<FrameKind> kind = parse_enum_name<FrameKind>(role);
      if (!kind) continue;
      scans.push_back(label_scan(std::move(stack), *kind));
      image_references.emplace_back(total_count, recorded_images[role].rows);
      total_count += images->get_image_count();
    }
    Scan scan = concatenate_scans(std::move(scans));
    const std::vector<ScanEntry> joined_entries = std::exchange(scan.entries, {});
    for (std::size_t row = 0; row < sample_count; ++row) {
      for (const auto& [first_index, image_indices] : image_references) {
        if (image_indices.at(row) < 0 || (row > 0 && image_indices[row] == image_indices[row - 1])) continue;
        scan.entries.push_back(joined_entries.at(first_index + image_indices[row]));
        scan.entries.back().number = joined_entries[row].number;
      }
      scan.entries.push_back(joined_entries[row]);
    }
    scan.is_labelled = scan.is_reprocessing = true;
    if (listing_.find("/entry/frames/later_flat") != nullptr) {
      log_warning("{} used interpolated flats; each frame uses the earlier flat unless correction.flat is set",
                  path_.string());
    }
    scan.recorded_images = std::move(recorded_images);
    scan.predates_automatic_scaling = listing_.find("/entry/frames/calibration_status") == nullptr;
    if (const char* mask = "/entry/calibration/mask/data"; listing_.find(mask) != nullptr)
      scan.mask = DatasetUrl{path_, mask, {0, 1}};
    return scan;
  }

  std::filesystem::path path_;
  Hdf5InputFile file_;
  DatasetListing listing_;
  std::string scope_;                       // the dataset or group that the user named; empty for the root
  std::vector<const DatasetInfo*> stacks_;  // the image datasets in `scope_`, without aliases
};

}  // namespace

Scan open_hdf5_scan(const DatasetUrl& url) { return Hdf5ScanFinder(url).find_scan(); }

}  // namespace driftd
