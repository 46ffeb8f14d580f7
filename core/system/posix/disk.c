#include "core/system/system.h"

#include <errno.h>
#include <unistd.h>

// posix_fallocate may write to every block of the file, which would double the writing.
bool system_reserve_space(int descriptor, uint64_t size) {
    (void)descriptor, (void)size;
    return true;
}

bool system_punch_hole(int descriptor, uint64_t offset, uint64_t size) {
    (void)descriptor, (void)offset, (void)size;
    errno = ENOTSUP;
    return false;
}

bool system_clone_range(int source, uint64_t source_offset, int target, uint64_t target_offset,
                        uint64_t size) {
    (void)source, (void)source_offset, (void)target, (void)target_offset, (void)size;
    errno = ENOTSUP;
    return false;
}

bool system_bypass_cache(int descriptor) {
    (void)descriptor;
    errno = ENOTSUP;
    return false;
}

void system_start_writing(int descriptor) {
    (void)descriptor;
}

int system_sync_data(int descriptor) {
    return fdatasync(descriptor);
}

int system_sync(int descriptor) {
    return fsync(descriptor);
}
