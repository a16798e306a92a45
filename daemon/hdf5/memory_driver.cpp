#include "daemon/hdf5/memory_driver.hpp"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <new>

namespace driftd {
namespace {

struct MemoryFile : H5FD_t {
  MemoryTarget* target = nullptr;
};

MemoryTarget& get_memory_target(const H5FD_t* file) { return *static_cast<const MemoryFile*>(file)->target; }

H5FD_t* open_memory_file(const char* /*name*/, unsigned /*flags*/, hid_t access_properties, haddr_t /*max_address*/) {
  return new (std::nothrow) MemoryFile{{}, *static_cast<MemoryTarget* const*>(H5Pget_driver_info(access_properties))};
}

herr_t write_memory_file(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t offset, size_t size,
                         const void* bytes) try {
  MemoryTarget& target = get_memory_target(file);
  if (bytes == &target.placeholder) {
    target.reserved_offset = offset;
  } else {
    target.image.write(offset, {static_cast<const std::byte*>(bytes), size});
  }
  return 0;
} catch (const std::bad_alloc&) {
  return -1;
}

haddr_t allocate_in_memory_file(H5FD_t* file, H5FD_mem_t kind, hid_t /*transfer*/, hsize_t size) {
  MemoryTarget& target = get_memory_target(file);
  const haddr_t offset = std::max(target.image.size(), kind == H5FD_MEM_DRAW ? target.raw_data_offset : 0);
  target.image.resize(offset + size);
  return offset;
}

H5FD_class_t make_memory_driver_class() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;
#endif
  driver.name = "driftd_memory";
  driver.maxaddr = haddr_t{1} << 62;
  driver.fc_degree = H5F_CLOSE_SEMI;
  driver.fapl_size = sizeof(void*);
  driver.open = open_memory_file;
  driver.close = [](H5FD_t* file) {
    delete static_cast<MemoryFile*>(file);
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return get_memory_target(file).image.size(); };
  driver.get_eof = driver.get_eoa;
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    get_memory_target(file).image.resize(end);
    return 0;
  };
  driver.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, size_t size, void* bytes) {
    get_memory_target(file).image.read(offset, {static_cast<std::byte*>(bytes), size});
    return 0;
  };
  driver.alloc = allocate_in_memory_file;
  driver.write = write_memory_file;
  return driver;
}

}  // namespace

Hdf5Id make_memory_access_properties(MemoryTarget& target) {
  static const H5FD_class_t driver_class = make_memory_driver_class();
  static const hid_t driver = check_hdf5_result(H5FDregister(&driver_class), "register the memory driver");
  Hdf5Id access_properties = make_hdf5_properties(H5P_FILE_ACCESS);
  const MemoryTarget* address = &target;
  check_hdf5_result(H5Pset_driver(*access_properties, driver, static_cast<const void*>(&address)),
                    "choose the memory driver");
  return access_properties;
}

}  // namespace driftd
