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

// F_PUNCHHOLE takes only whole blocks, and would leave the rest of a range as it was.
bool system_punch_hole(int descriptor, uint64_t offset, uint64_t size) {
    (void)descriptor, (void)offset, (void)size;
    errno = ENOTSUP;
    return false;
}

// APFS clones only whole files.
bool system_clone_range(int source, uint64_t source_offset, int target, uint64_t target_offset,
                        uint64_t size) {
    (void)source, (void)source_offset, (void)target, (void)target_offset, (void)size;
    errno = ENOTSUP;
    return false;
}

bool system_bypass_cache(int descriptor) {
    return fcntl(descriptor, F_NOCACHE, 1) == 0;
}

void system_start_writing(int descriptor) {
    (void)descriptor;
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
