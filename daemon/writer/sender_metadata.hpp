// Stores the sender's header values, whose keys, types and sizes are untrusted.
#pragma once

#include <map>
#include <set>

#include "daemon/events/events.hpp"
#include "daemon/writer/table.hpp"

namespace driftd {

class SenderMetadata {
 public:
  // Limited because every value and column is rebuilt in each published master.
  static constexpr std::size_t max_start_values = 256;
  static constexpr std::size_t max_columns = 64;

  explicit SenderMetadata(const Metadata& start);

  // Each key gets one column per value type seen: floating point, integer beyond 2^53, text.
  void add_row(const Frame& frame);
  // Adds everything except the table.
  void add_to_master(MasterContents& contents) const;
  Table& get_table() { return table_; }

 private:
  template <class Value>
  void set_cell(const std::string& key, Value value);

  Attributes start_values_;
  Table table_{"/entry/sender/headers"};
  std::map<std::string, std::array<std::string, 3>> columns_;  // column names by key, then by value type
  std::set<std::string> column_names_{"frame_id"};
  std::int64_t omitted_count_ = 0;
};

}  // namespace driftd
