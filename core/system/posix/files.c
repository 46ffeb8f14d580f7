// POSIX's own locks belong to the process, end when any descriptor of the file is closed, and
// cannot be put on a folder. So flock comes from BSD, as do preadv and pwritev: every Unix has
// them.
#include "core/system/system.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool system_try_lock(int descriptor) {
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void system_unlock(int descriptor) {
    flock(descriptor, LOCK_UN);
}

void system_read_parts(int descriptor, uint64_t offset, const struct iovec *parts, int count) {
    (void)!preadv(descriptor, parts, count, (off_t)offset);
}

void system_write_parts(int descriptor, uint64_t offset, const struct iovec *parts, int count) {
    (void)!pwritev(descriptor, parts, count, (off_t)offset);
}

int system_terminal_columns(int descriptor) {
    struct winsize window = {0};
    return ioctl(descriptor, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
}
