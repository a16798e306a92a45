
#include <nlohmann/json.hpp>

#include <format>

#include "daemon/stream/header.hpp"
#include "daemon/stream/json_repair.hpp"
#include "daemon/stream/message.hpp"

namespace driftd {
namespace {

class JsonFlattener final : public nlohmann::json::json_sax_t {
 public:
  JsonFlattener(const std::string& prefix, Header& header) : path_(prefix), header_(header) {}

  bool null() override {
    path_.begin_value();
    return path_.get_depth() > 0;
  }
  bool boolean(bool value) override { return add_value(std::int64_t{value}); }
  bool number_integer(std::int64_t value) override { return add_value(value); }
  bool number_unsigned(std::uint64_t value) override {
    return value <= INT64_MAX ? add_value(static_cast<std::int64_t>(value)) : add_value(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*literal*/) override { return add_value(value); }
  bool string(std::string& value) override { return add_value(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return enter_container(false); }
  bool start_array(std::size_t /*size*/) override { return path_.get_depth() > 0 && enter_container(true); }
  bool end_object() override { return leave_container(); }
  bool end_array() override { return leave_container(); }
  bool key(std::string& name) override {
    path_.set_member_name(name);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool add_value(HeaderValue value) {
    if (path_.get_depth() == 0) return false;
    if (path_.begin_value()) header_.add_value(path_.get_key(), std::move(value));
    return true;
  }
  bool enter_container(bool is_list) {
    path_.begin_value();
    if (path_.get_depth() == 1) header_.add_group(path_.get_key());
    path_.enter_container(is_list);
    return true;
  }
  bool leave_container() {
    path_.leave_container();
    return true;
  }

  KeyPath path_;
  Header& header_;
};

bool flatten_json(std::string_view text, const std::string& prefix, Header& header) {
  JsonFlattener flattener(prefix, header);
  return nlohmann::json::sax_parse(text, &flattener);
}

}  // namespace

void read_json_object(std::string_view text, const std::string& prefix, Header& header) {
  constexpr std::size_t max_repair_bytes = std::size_t{1} << 20;
  if (text.size() > max_header_bytes) {
    throw InvalidMessageError(std::format("the header has {} bytes; the limit is {}", text.size(), max_header_bytes));
  }
  if (flatten_json(text, prefix, header)) return;
  if (text.size() <= max_repair_bytes && flatten_json(repair_json(text), prefix, header)) return;
  throw InvalidMessageError("the header is not a JSON object: " + quote_for_log(text));
}

Header read_json_header(std::string_view text) {
  Header header;
  try {
    read_json_object(text, "", header);
  } catch (const InvalidMessageError&) {
    // areaDetector writes `ndattr` last, so the keys that describe the pixels have been read.
    if (!header.has_key("ndattr")) throw;
    header.mark_incomplete();
  }
  return header;
}

}  // namespace driftd
