#include "core/system/system.h"

#include <fcntl.h>

void system_will_read(int descriptor, uint64_t offset, uint64_t size) {
    posix_fadvise(descriptor, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}

void system_never_read_ahead(int descriptor) {
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
}

void system_drop_cached_pages(int descriptor) {
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}
