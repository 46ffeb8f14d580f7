#include "core/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool system_reserve_space(int descriptor, uint64_t size) {
    return fallocate(descriptor, 0, 0, (off_t)size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
}

bool system_punch_hole(int descriptor, uint64_t offset, uint64_t size) {
    return fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                     (off_t)size) == 0;
}

bool system_clone_range(int source, uint64_t source_offset, int target, uint64_t target_offset,
                        uint64_t size) {
    struct file_clone_range range = {source, source_offset, size, target_offset};
    return ioctl(target, FICLONERANGE, &range) == 0;
}

bool system_bypass_cache(int descriptor) {
    return fcntl(descriptor, F_SETFL, O_DIRECT) == 0;
}

void system_start_writing(int descriptor) {
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}

int system_sync_data(int descriptor) {
    return fdatasync(descriptor);
}

int system_sync(int descriptor) {
    return fsync(descriptor);
}
