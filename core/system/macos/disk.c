#include "core/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define STAT_BLOCK_BYTES 512

// F_PREALLOCATE adds to what the file holds already.
bool system_reserve_space(int descriptor, uint64_t size) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || (uint64_t)status.st_blocks * STAT_BLOCK_BYTES >= size) {
        return true;
    }
    fstore_t request = {.fst_flags = F_ALLOCATEALL,
                        .fst_posmode = F_PEOFPOSMODE,
                        .fst_length = (off_t)size - status.st_blocks * STAT_BLOCK_BYTES};
    return fcntl(descriptor, F_PREALLOCATE, &request) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

bool system_bypass_cache(int descriptor) {
    return fcntl(descriptor, F_NOCACHE, 1) == 0;
}

// Here fsync sends the data to the drive, and leaves it in the drive's cache.
int system_sync_data(int descriptor) {
    return fsync(descriptor);
}

// Not every file system can empty that cache.
int system_sync(int descriptor) {
    if (fcntl(descriptor, F_FULLFSYNC) == 0) {
        return 0;
    }
    return errno == ENOTSUP || errno == ENOTTY || errno == EINVAL ? fsync(descriptor) : -1;
}
