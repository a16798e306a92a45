// Wrappers for the HDF5 C library. Hold an Hdf5Lock for every call, and own every identifier through an Hdf5Id.
#pragma once

#include <hdf5.h>

#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "daemon/hdf5/dataset_spec.hpp"

namespace driftd {

// A recursive global lock, because not every build of HDF5 is thread-safe.
class Hdf5Lock {
 public:
  Hdf5Lock();

 private:
  std::lock_guard<std::recursive_mutex> lock_;
};

// Returns the cause of the latest failure, and clears the HDF5 error stack.
std::string take_hdf5_error_description();
// Throws std::runtime_error with `operation` and the description from the HDF5 error stack.
[[noreturn]] void throw_hdf5_error(std::string_view operation);

template <class Result>
Result check_hdf5_result(Result result, std::string_view operation) {
  if (result < 0) throw_hdf5_error(operation);
  return result;
}

class Hdf5Id {
 public:
  Hdf5Id() = default;
  Hdf5Id(hid_t id, std::string_view operation) : id_(check_hdf5_result(id, operation)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Hdf5Id& operator=(Hdf5Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Id();

  hid_t operator*() const { return id_; }
  // Unlike the destructor, throws on failure.
  void close();

 private:
  hid_t id_ = H5I_INVALID_HID;
};

Hdf5Id make_hdf5_properties(hid_t property_class);
// Uses the native byte order.
Hdf5Id make_hdf5_type(ElementType type);
// A variable-length UTF-8 string.
Hdf5Id make_hdf5_string_type();
// Empty `dimensions` give a scalar dataspace.
Hdf5Id make_hdf5_dataspace(const std::vector<hsize_t>& dimensions);
// Selects `row_count` complete rows along the first axis, from `first_row` with `row_stride`.
void select_rows(const Hdf5Id& space, hsize_t first_row, hsize_t row_count, hsize_t row_stride = 1);
std::vector<hsize_t> get_hdf5_dimensions(const Hdf5Id& space);
// Returns the file that contains `object`, after resolving external links.
std::filesystem::path get_hdf5_file_path(const Hdf5Id& object);

}  // namespace driftd
