#include "core/system/system.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

bool system_punch_hole(int descriptor, uint64_t offset, uint64_t size) {
    return fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                     (off_t)size) == 0;
}

bool system_clone_range(int source, uint64_t source_offset, int target, uint64_t target_offset,
                        uint64_t size) {
    struct file_clone_range range = {source, source_offset, size, target_offset};
    return ioctl(target, FICLONERANGE, &range) == 0;
}

void system_start_writing(int descriptor) {
    sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
}
