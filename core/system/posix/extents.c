// macOS uses this too: it punches only whole blocks, and clones only whole files.
#include "core/system/system.h"

#include <errno.h>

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

void system_start_writing(int descriptor) {
    (void)descriptor;
}
