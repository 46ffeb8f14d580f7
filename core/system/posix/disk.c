#include "core/system/system.h"

#include <errno.h>
#include <unistd.h>

// posix_fallocate may write to every block of the file, which would double the writing.
bool system_reserve_space(int descriptor, uint64_t size) {
    (void)descriptor, (void)size;
    return true;
}

bool system_bypass_cache(int descriptor) {
    (void)descriptor;
    errno = ENOTSUP;
    return false;
}

int system_sync_data(int descriptor) {
    return fdatasync(descriptor);
}

int system_sync(int descriptor) {
    return fsync(descriptor);
}
