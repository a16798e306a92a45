// What a master file shows, independent of where its rows are stored.
#pragma once

#include "daemon/writer/part_index.hpp"
#include "daemon/writer/series_writer.hpp"

namespace driftd {

struct MasterGroup {
  std::string path;
  std::string nexus_class;
  Attributes attributes;
};

struct MasterValue {
  std::string path;
  Hdf5Value value;
  Attributes attributes;
};

// The rows in `parts`, followed by `newest_rows`.
struct TableContents {
  std::vector<DatasetSpec> specs;
  std::vector<std::vector<std::byte>> newest_rows;  // for each of `specs`
  std::uint64_t row_count = 0;
  PartIndex parts;
};

struct MasterContents {
  void add_group(std::string path, std::string nexus_class, Attributes attributes = {}) {
    groups.emplace_back(std::move(path), std::move(nexus_class), std::move(attributes));
  }
  void add_value(std::string path, Hdf5Value value, Attributes attributes = {}) {
    values.emplace_back(std::move(path), std::move(value), std::move(attributes));
  }

  Attributes root_attributes;
  std::vector<MasterGroup> groups;  // parents first
  std::vector<MasterValue> values;
  std::vector<TableContents> tables;
  std::vector<PartIndex> stacks;  // none is empty

  // How the series is to be finished.
  std::uint64_t max_consolidated_bytes = 0;  // of each stack
  ChunkCompression compression = ChunkCompression::none;
  AbsentFrames pending_frames{.count = 0};  // announced and not yet listed; absent if the series is interrupted
};

}  // namespace driftd
