// By default malloc maps and unmaps a buffer for each frame that is received, read or compressed. The resulting page
// faults cost more than the processing.
#pragma once

#include <malloc.h>

namespace driftd {

// Makes malloc retain freed memory, process-wide. Call it before starting any thread.
inline void configure_allocator() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_ARENA_MAX, 1);  // malloc_trim leaves up to 64 MiB at the top of every other arena
}

inline void release_freed_memory() { malloc_trim(0); }

}  // namespace driftd
