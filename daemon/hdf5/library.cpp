#include "daemon/hdf5/library.hpp"

#include <array>
#include <format>
#include <stdexcept>
#include <string>

namespace driftd {
namespace {

std::recursive_mutex& get_hdf5_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

hid_t get_native_type(PixelType type) {
  // In the order of PixelType.
  const std::array native_types{H5T_NATIVE_UINT8,  H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_INT8,
                                H5T_NATIVE_INT16,  H5T_NATIVE_INT32,  H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE,
                                H5T_NATIVE_UINT64, H5T_NATIVE_INT64};
  return native_types.at(static_cast<std::size_t>(type));
}

Hdf5Id make_text_type(std::size_t bytes) {
  Hdf5Id type(H5Tcopy(H5T_C_S1), "make a text type");
  check_hdf5_result(H5Tset_size(*type, bytes), "set the size of a text type");
  check_hdf5_result(H5Tset_cset(*type, H5T_CSET_UTF8), "choose UTF-8");
  return type;
}

}  // namespace

Hdf5Lock::Hdf5Lock() : lock_(get_hdf5_mutex()) {
  // Errors are thrown as exceptions, so disable automatic error printing, which is a per-thread setting.
  thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  static_cast<void>(silenced);
}

std::string take_hdf5_error_description() {
  std::string reason;
  const auto capture_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    const std::string_view description = error->desc == nullptr ? "" : error->desc;
    // The entry that names a missing filter is further up the error stack than the failed plugin search.
    if (depth == 0 || description.starts_with("required filter")) *static_cast<std::string*>(text) = description;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, capture_innermost, &reason);
  H5Eclear2(H5E_DEFAULT);
  return reason;
}

void throw_hdf5_error(std::string_view operation) {
  throw std::runtime_error(std::format("cannot {}: {}", operation, take_hdf5_error_description()));
}

Hdf5Id::~Hdf5Id() {
  if (id_ < 0) return;
  const Hdf5Lock lock;
  H5Idec_ref(id_);
}

void Hdf5Id::close() { check_hdf5_result(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), "close an HDF5 object"); }

Hdf5Id make_hdf5_properties(hid_t property_class) { return {H5Pcreate(property_class), "make a property list"}; }

Hdf5Id make_hdf5_type(ElementType type) {
  if (const auto* text = std::get_if<FixedWidthText>(&type)) return make_text_type(text->byte_count);
  return {H5Tcopy(get_native_type(std::get<PixelType>(type))), "make a number type"};
}

Hdf5Id make_hdf5_string_type() { return make_text_type(H5T_VARIABLE); }

Hdf5Id make_hdf5_dataspace(const std::vector<hsize_t>& dimensions) {
  return {H5Screate_simple(static_cast<int>(dimensions.size()), dimensions.data(), nullptr), "make a dataspace"};
}

std::vector<hsize_t> get_hdf5_dimensions(const Hdf5Id& space) {
  std::vector<hsize_t> dimensions(check_hdf5_result(H5Sget_simple_extent_ndims(*space), "read a shape"));
  check_hdf5_result(H5Sget_simple_extent_dims(*space, dimensions.data(), nullptr), "read a shape");
  return dimensions;
}

std::filesystem::path get_hdf5_file_path(const Hdf5Id& object) {
  std::array<char, 4096> name{};
  check_hdf5_result(H5Fget_name(*object, name.data(), name.size()), "get the file name");
  return name.data();
}

void select_rows(const Hdf5Id& space, hsize_t first_row, hsize_t row_count, hsize_t row_stride) {
  std::vector<hsize_t> block = get_hdf5_dimensions(space);
  std::vector<hsize_t> start(block.size(), 0);
  std::vector<hsize_t> stride(block.size(), 1);
  std::vector<hsize_t> block_count(block.size(), 1);
  start.at(0) = first_row;
  stride.at(0) = row_stride;
  block_count.at(0) = row_stride == 1 ? 1 : row_count;
  block.at(0) = row_stride == 1 ? row_count : 1;
  check_hdf5_result(
      H5Sselect_hyperslab(*space, H5S_SELECT_SET, start.data(), stride.data(), block_count.data(), block.data()),
      "select rows");
}

}  // namespace driftd
