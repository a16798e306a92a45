#include "daemon/writer/master_file.hpp"

#include <algorithm>
#include <format>

#include "daemon/system/log.hpp"
#include "daemon/writer/dataset_compression.hpp"
#include "daemon/writer/master_trailer.hpp"
#include "daemon/writer/provenance.hpp"

namespace driftd {
namespace {

constexpr std::string_view redirect_group = "/entry/process/part_redirects";

// Where the parts of a consolidated stack lead. In the finished master it is a soft link to the stack. In earlier
// masters it is an empty text dataset, so a backup that pairs one of those with later parts fails to read, where a
// mapping to the stack's own path would form a cycle and a missing dataset would read as fill values.
std::string get_redirect_target(const PartIndex& stack) {
  std::string name = stack.get_spec().path.substr(1);
  std::ranges::replace(name, '/', '_');
  return std::format("{}/{}", redirect_group, name);
}

bool can_consolidate(const MasterContents& contents, const PartIndex& stack) {
  // A part can be compressed in a small stack if the series had more rows than its recovered master lists.
  return stack.get_byte_count() <= contents.max_consolidated_bytes &&
         std::ranges::none_of(stack.get_segments(), &PartFile::is_compressed, &PartIndex::Segment::part);
}

class MasterBuilder {
 public:
  // With an empty `view_name`, virtual datasets are in the master itself.
  MasterBuilder(const SeriesDirectory& directory, const MasterContents& contents, std::string view_name)
      : directory_(directory), contents_(contents), view_name_(std::move(view_name)) {
    for (const auto& [path, nexus_class, attributes] : contents.groups)
      master_.add_group(path, nexus_class, attributes);
    for (const auto& [path, value, attributes] : contents.values) master_.add_value(path, value, attributes);
    master_.add_group(std::string(redirect_group), "NXcollection",
                      {{"description", "for readers that opened this file before the series ended"}});
  }

  void map_stack(const PartIndex& stack) {
    add_virtual_dataset(stack.get_spec(), stack.get_row_count(), stack.get_mappings(0), {});
    master_.add_dataset({get_redirect_target(stack), FixedWidthText{1}, stack.get_spec().row_shape}, {});
  }

  void copy_stack(const PartIndex& stack, const File& file) {
    const DatasetSpec& spec = stack.get_spec();
    if (contents_.compression == ChunkCompression::none) {
      stack.copy_rows(0, spec, file, master_.reserve_dataset(spec, stack.get_row_count()));
    } else {
      write_compressed_dataset(master_, file, spec, stack.get_row_count(), contents_.compression,
                               std::bind_front(&PartIndex::read_row, &stack));
    }
    master_.add_soft_link(get_redirect_target(stack), spec.path);
  }

  // Copies the rows in parts to `file`, or maps them if it is null.
  void add_table(const TableContents& table, const File* file) {
    for (std::size_t index = 0; index < table.specs.size(); ++index) {
      const DatasetSpec& spec = table.specs[index];
      if (table.parts.get_row_count() == 0) {
        master_.add_dataset(spec, table.newest_rows[index]);
      } else if (file != nullptr) {
        const std::uint64_t offset = master_.reserve_dataset(spec, table.row_count);
        table.parts.copy_rows(index, spec, *file, offset);
        file->write(offset + table.parts.get_row_count() * spec.get_row_bytes(), table.newest_rows[index]);
      } else {
        add_virtual_dataset(spec, table.row_count, table.parts.get_mappings(index), table.newest_rows[index]);
      }
    }
  }

  // Writes the view, if there is one, and then the master to `file`.
  void save(const File& file) {
    Attributes root_attributes = contents_.root_attributes;
    if (needs_parts_) {
      root_attributes.emplace_back("parts", directory_.get_parts_directory_name());
      root_attributes.emplace_back("note", "The images are in the directory named in 'parts', beside this file.");
    }
    master_.add_group("/", "NXroot", root_attributes);
    if (view_) {
      const FileImage view = view_->finish();
      directory_.replace_file(directory_.get_part_path(view_name_), [&](const File& target) { view.save(target); });
    }
    master_.finish().save(file);
  }

 private:
  void add_virtual_dataset(const DatasetSpec& spec, std::uint64_t row_count, std::vector<VirtualMapping> mappings,
                           std::span<const std::byte> newest_rows) {
    needs_parts_ = true;
    if (view_name_.empty()) {
      for (VirtualMapping& mapping : mappings) mapping.file = directory_.get_part_path(mapping.file);
    } else {
      if (!view_) view_.emplace();
      master_.add_external_link(spec.path, directory_.get_part_path(view_name_), spec.path);
    }
    Hdf5LayoutBuilder& layout = view_ ? *view_ : master_;
    if (!newest_rows.empty()) {
      const std::uint64_t newest_count = newest_rows.size() / spec.get_row_bytes();
      mappings.push_back({".", "/newest_rows" + spec.path, row_count - newest_count, newest_count});
      layout.add_dataset({mappings.back().dataset, spec.type, spec.row_shape}, newest_rows);
    }
    layout.add_virtual_dataset(spec, row_count, mappings);
  }

  const SeriesDirectory& directory_;
  const MasterContents& contents_;
  std::string view_name_;
  Hdf5LayoutBuilder master_;
  std::optional<Hdf5LayoutBuilder> view_;
  bool needs_parts_ = false;
};

void save_mapped_master(const SeriesDirectory& directory, const MasterContents& contents, const std::string& view_name,
                        const File& file) {
  MasterBuilder builder(directory, contents, view_name);
  for (const PartIndex& stack : contents.stacks) builder.map_stack(stack);
  for (const TableContents& table : contents.tables) builder.add_table(table, nullptr);
  builder.save(file);
}

std::uint64_t write_unfinished_master(const SeriesDirectory& directory, const MasterContents& contents,
                                      const std::string& view_name) {
  std::uint64_t size = 0;
  directory.replace_file(directory.get_master_name(), [&](const File& file) {
    save_mapped_master(directory, contents, view_name, file);
    append_trailer(file, contents);
    size = file.size();
  });
  return size;
}

constexpr const char* final_view_name = "view_final.h5";

void write_consolidated_master(const SeriesDirectory& directory, const MasterContents& contents) {
  for (const PartIndex& stack : contents.stacks) {
    if (can_consolidate(contents, stack)) continue;
    if (contents.compression != ChunkCompression::none) stack.compress_parts(contents.compression);
    stack.truncate_parts();
  }
  directory.replace_file(directory.get_master_name(), [&](const File& file) {
    MasterBuilder builder(directory, contents, final_view_name);
    for (const PartIndex& stack : contents.stacks) {
      can_consolidate(contents, stack) ? builder.copy_stack(stack, file) : builder.map_stack(stack);
    }
    for (const TableContents& table : contents.tables) builder.add_table(table, &file);
    builder.save(file);
  });
}

// The series is complete without this, so a failure only costs disk space.
void free_part_space(const SeriesDirectory& directory, const std::function<void()>& operation) {
  try {
    operation();
  } catch (const std::exception& error) {
    log_warning("cannot free the unused space of the parts of {}: {}", directory.get_master_path().string(),
                error.what());
  }
}

}  // namespace

std::uint64_t write_running_master(const SeriesDirectory& directory, const MasterContents& contents) {
  return write_unfinished_master(directory, contents, "");
}

void write_resting_master(const SeriesDirectory& directory, const MasterContents& contents, int view_index) {
  write_unfinished_master(directory, contents, std::format("view_{:03}.h5", view_index));
}

void write_finished_master(SeriesDirectory& directory, MasterContents contents,
                           std::chrono::system_clock::time_point end_time) {
  contents.add_value("/entry/end_time", format_iso_time(end_time));
  try {
    write_consolidated_master(directory, contents);
    free_part_space(directory, [&] {
      for (const PartIndex& stack : contents.stacks) {
        if (can_consolidate(contents, stack)) stack.redirect_parts_to_master(get_redirect_target(stack));
      }
    });
  } catch (const std::system_error& error) {
    directory.replace_file(directory.get_master_name(),
                           [&](const File& file) { save_mapped_master(directory, contents, final_view_name, file); });
    log_warning("{} was not consolidated: it requires the directory {} beside it and may be uncompressed: {}",
                directory.get_master_path().string(), directory.get_parts_directory_name(), error.what());
    free_part_space(directory, [&] { std::ranges::for_each(contents.stacks, &PartIndex::truncate_parts); });
  }
  directory.release_lock();
}

}  // namespace driftd
