#include "daemon/hdf5/layout_builder.hpp"

#include "daemon/codecs/pixel_conversion.hpp"
#include "daemon/hdf5/filters.hpp"
#include "daemon/hdf5/memory_driver.hpp"

namespace driftd {
namespace {

// Calls `visitor(type, space, data)` with the HDF5 datatype, dataspace and buffer of `hdf5_value`.
template <class Visitor>
void visit_hdf5_buffer(const Hdf5Value& hdf5_value, Visitor visitor) {
  const auto visit_elements = [&]<class Element>(std::span<const Element> elements,
                                                 const std::vector<hsize_t>& dimensions) {
    if constexpr (std::is_same_v<Element, std::string>) {
      std::vector<const char*> c_strings;
      for (const std::string& text : elements) c_strings.push_back(text.c_str());
      visitor(make_hdf5_string_type(), make_hdf5_dataspace(dimensions), static_cast<const void*>(c_strings.data()));
    } else {
      visitor(make_hdf5_type(get_pixel_type<Element>()), make_hdf5_dataspace(dimensions), elements.data());
    }
  };
  const auto visit_alternative = [&]<class Value>(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
      visit_elements(std::span(&value, 1), {});
    } else {
      visit_elements(std::span(value), {value.size()});
    }
  };
  std::visit(visit_alternative, hdf5_value);
}

void write_attributes(const Hdf5Id& object, const Attributes& attributes) {
  for (const auto& entry : attributes) {
    visit_hdf5_buffer(entry.second, [&](const Hdf5Id& type, const Hdf5Id& space, const void* data) {
      const Hdf5Id attribute(H5Acreate2(*object, entry.first.c_str(), *type, *space, H5P_DEFAULT, H5P_DEFAULT),
                             "create an attribute");
      check_hdf5_result(H5Awrite(*attribute, *type, data), "write an attribute");
    });
  }
}

std::vector<hsize_t> get_dataset_dimensions(const DatasetSpec& spec, std::uint64_t row_count) {
  std::vector<hsize_t> dimensions{row_count};
  dimensions.append_range(spec.row_shape);
  return dimensions;
}

Hdf5Id make_row_selection(const DatasetSpec& spec, std::uint64_t first_row, std::uint64_t row_count,
                          std::uint64_t row_stride, std::uint64_t total_row_count) {
  Hdf5Id space = make_hdf5_dataspace(get_dataset_dimensions(spec, total_row_count));
  select_rows(space, first_row, row_count, row_stride);
  return space;
}

void set_chunk_rows(const Hdf5Id& creation_properties, const DatasetSpec& spec, std::uint64_t rows_per_chunk) {
  const std::vector<hsize_t> chunk_dimensions = get_dataset_dimensions(spec, rows_per_chunk);
  check_hdf5_result(
      H5Pset_chunk(*creation_properties, static_cast<int>(chunk_dimensions.size()), chunk_dimensions.data()),
      "set the chunk dimensions");
}

// Doubles each %, which starts a printf-style pattern in the name of a virtual dataset's source.
std::string escape_source_name(const std::string& name) {
  std::string escaped;
  for (const char character : name) escaped.append(character == '%' ? 2 : 1, character);
  return escaped;
}

}  // namespace

struct Hdf5LayoutBuilder::State {
  Hdf5Id create_dataset(const std::string& path, const Hdf5Id& type, const Hdf5Id& space, hid_t creation_properties,
                        const Attributes& attributes) const {
    Hdf5Id dataset(H5Dcreate2(*file, path.c_str(), *type, *space, *link_properties, creation_properties, H5P_DEFAULT),
                   "create " + path);
    write_attributes(dataset, attributes);
    return dataset;
  }

  Hdf5Id create_dataset(const DatasetSpec& spec, std::uint64_t row_count, hid_t creation_properties) const {
    return create_dataset(spec.path, make_hdf5_type(spec.type),
                          make_hdf5_dataspace(get_dataset_dimensions(spec, row_count)), creation_properties,
                          spec.attributes);
  }

  MemoryTarget target;
  Hdf5Id link_properties;
  Hdf5Id file;
};

Hdf5LayoutBuilder::Hdf5LayoutBuilder(std::uint64_t raw_data_offset) : state_(std::make_unique<State>()) {
  state_->target.raw_data_offset = raw_data_offset;
  const Hdf5Lock lock;
  const Hdf5Id access_properties = make_memory_access_properties(state_->target);
  // In the 1.10 format, chunks with early allocation are contiguous and use the implicit index.
  check_hdf5_result(H5Pset_libver_bounds(*access_properties, H5F_LIBVER_V110, H5F_LIBVER_V110),
                    "choose the file format");
  state_->file = {H5Fcreate("layout", H5F_ACC_TRUNC, H5P_DEFAULT, *access_properties), "create an in-memory file"};
  state_->link_properties = make_hdf5_properties(H5P_LINK_CREATE);
  check_hdf5_result(H5Pset_create_intermediate_group(*state_->link_properties, 1),
                    "enable intermediate group creation");
}

Hdf5LayoutBuilder::~Hdf5LayoutBuilder() = default;

void Hdf5LayoutBuilder::add_group(const std::string& path, const std::string& nexus_class,
                                  const Attributes& attributes) {
  const Hdf5Lock lock;
  const Hdf5Id group(path == "/"
                         ? H5Gopen2(*state_->file, "/", H5P_DEFAULT)
                         : H5Gcreate2(*state_->file, path.c_str(), *state_->link_properties, H5P_DEFAULT, H5P_DEFAULT),
                     "create " + path);
  write_attributes(group, {{"NX_class", nexus_class}});
  write_attributes(group, attributes);
}

void Hdf5LayoutBuilder::add_value(const std::string& path, const Hdf5Value& hdf5_value, const Attributes& attributes) {
  const Hdf5Lock lock;
  visit_hdf5_buffer(hdf5_value, [&](const Hdf5Id& type, const Hdf5Id& space, const void* data) {
    const Hdf5Id dataset = state_->create_dataset(path, type, space, H5P_DEFAULT, attributes);
    check_hdf5_result(H5Dwrite(*dataset, *type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data), "write " + path);
  });
}

void Hdf5LayoutBuilder::add_dataset(const DatasetSpec& spec, std::span<const std::byte> bytes) {
  const Hdf5Lock lock;
  const Hdf5Id dataset =
      state_->create_dataset(spec, bytes.empty() ? 0 : bytes.size() / spec.get_row_bytes(), H5P_DEFAULT);
  if (bytes.empty()) return;
  check_hdf5_result(H5Dwrite(*dataset, *make_hdf5_type(spec.type), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()),
                    "write " + spec.path);
}

void Hdf5LayoutBuilder::add_virtual_dataset(const DatasetSpec& spec, std::uint64_t row_count,
                                            const std::vector<VirtualMapping>& mappings) {
  const Hdf5Lock lock;
  const Hdf5Id creation_properties = make_hdf5_properties(H5P_DATASET_CREATE);
  check_hdf5_result(
      H5Pset_fill_value(*creation_properties, *make_hdf5_type(spec.type), make_fill_value(spec.type).data()),
      "set the fill value");
  for (const VirtualMapping& mapping : mappings) {
    const std::uint64_t source_end_row =
        mapping.source_first_row + (mapping.row_count - 1) * mapping.source_row_stride + 1;
    const Hdf5Id virtual_selection =
        make_row_selection(spec, mapping.first_row, mapping.row_count, mapping.row_stride, row_count);
    const Hdf5Id source_selection = make_row_selection(spec, mapping.source_first_row, mapping.row_count,
                                                       mapping.source_row_stride, source_end_row);
    check_hdf5_result(H5Pset_virtual(*creation_properties, *virtual_selection, escape_source_name(mapping.file).c_str(),
                                     escape_source_name(mapping.dataset).c_str(), *source_selection),
                      "add a virtual mapping");
  }
  state_->create_dataset(spec, row_count, *creation_properties);
}

void Hdf5LayoutBuilder::add_soft_link(const std::string& path, const std::string& target) {
  const Hdf5Lock lock;
  check_hdf5_result(H5Lcreate_soft(target.c_str(), *state_->file, path.c_str(), *state_->link_properties, H5P_DEFAULT),
                    "link " + path);
}

void Hdf5LayoutBuilder::add_external_link(const std::string& path, const std::string& file, const std::string& target) {
  const Hdf5Lock lock;
  check_hdf5_result(H5Lcreate_external(file.c_str(), target.c_str(), *state_->file, path.c_str(),
                                       *state_->link_properties, H5P_DEFAULT),
                    "link " + path);
}

std::uint64_t Hdf5LayoutBuilder::reserve_dataset(const DatasetSpec& spec, std::uint64_t row_count,
                                                 std::uint64_t rows_per_chunk) {
  const Hdf5Lock lock;
  const Hdf5Id creation_properties = make_hdf5_properties(H5P_DATASET_CREATE);
  check_hdf5_result(H5Pset_alloc_time(*creation_properties, H5D_ALLOC_TIME_EARLY), "set early allocation");
  check_hdf5_result(H5Pset_fill_time(*creation_properties, H5D_FILL_TIME_NEVER), "disable fill values");
  if (rows_per_chunk == 0) return H5Dget_offset(*state_->create_dataset(spec, row_count, *creation_properties));

  set_chunk_rows(creation_properties, spec, rows_per_chunk);
  haddr_t offset = 0;
  const Hdf5Id dataset = state_->create_dataset(spec, row_count, *creation_properties);
  const Hdf5Id space = make_hdf5_dataspace(get_dataset_dimensions(spec, row_count));
  check_hdf5_result(H5Dget_chunk_info(*dataset, *space, 0, nullptr, nullptr, &offset, nullptr),
                    "get the first chunk's offset");
  return offset;
}

std::function<std::uint64_t(std::uint64_t, std::size_t)> Hdf5LayoutBuilder::add_compressed_dataset(
    const DatasetSpec& spec, std::uint64_t row_count, ChunkCompression compression) {
  const Hdf5Lock lock;
  const Hdf5Id creation_properties = make_hdf5_properties(H5P_DATASET_CREATE);
  set_chunk_rows(creation_properties, spec, 1);
  declare_filters(creation_properties, compression, get_element_bytes(spec.type));
  const auto dataset = std::make_shared<const Hdf5Id>(state_->create_dataset(spec, row_count, *creation_properties));
  return [dataset, &target = state_->target, rank = spec.row_shape.size() + 1](std::uint64_t row,
                                                                               std::size_t chunk_bytes) {
    const Hdf5Lock chunk_lock;
    std::vector<hsize_t> chunk_coordinates(rank, 0);
    chunk_coordinates.at(0) = row;
    target.reserved_offset.reset();
    check_hdf5_result(
        H5Dwrite_chunk(**dataset, H5P_DEFAULT, 0, chunk_coordinates.data(), chunk_bytes, &target.placeholder),
        "add a chunk");
    return target.reserved_offset.value();
  };
}

FileImage Hdf5LayoutBuilder::finish() {
  const Hdf5Lock lock;
  state_->file.close();
  return std::move(state_->target.image);
}

}  // namespace driftd
