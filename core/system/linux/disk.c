#include "core/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool system_reserve_space(int descriptor, uint64_t size) {
    return fallocate(descriptor, 0, 0, (off_t)size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

bool system_bypass_cache(int descriptor) {
    return fcntl(descriptor, F_SETFL, O_DIRECT) == 0;
}

int system_sync_data(int descriptor) {
    return fdatasync(descriptor);
}

int system_sync(int descriptor) {
    return fsync(descriptor);
}
