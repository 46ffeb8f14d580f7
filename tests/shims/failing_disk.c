// Preloaded into a program, makes its disk fail.
//
//   FAIL_CALL=pwrite|fsync|fdatasync|rename   which call
//   FAIL_AFTER=N                              how many of them succeed first
//   FAIL_SIGNAL=S                             raise this signal there, rather than fail
//
// Writes go on failing, as on a full disk. The others fail once. Writes to a ledger are let through
// and not counted, since how many come before an output's depends on the race between threads.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long setting(const char *name) {
    const char *text = getenv(name);
    return text == NULL ? 0 : strtol(text, NULL, 10);
}

static bool should_fail(const char *call, int error) {
    static atomic_long calls;
    const char *chosen = getenv("FAIL_CALL");
    if (chosen == NULL || strcmp(chosen, call) != 0) {
        return false;
    }
    long beyond = atomic_fetch_add(&calls, 1) - setting("FAIL_AFTER");
    if (setting("FAIL_SIGNAL") != 0) {
        if (beyond == 0) {
            raise((int)setting("FAIL_SIGNAL"));
        }
        return false;
    }
    errno = error;
    return beyond == 0 || (beyond > 0 && error == ENOSPC);
}

static bool is_ledger(int descriptor) {
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".ledger") != NULL;
}

ssize_t pwrite64(int descriptor, const void *data, size_t size, off64_t offset) {
    return !is_ledger(descriptor) && should_fail("pwrite", ENOSPC)
               ? -1
               : syscall(SYS_pwrite64, descriptor, data, size, offset);
}

int fsync(int descriptor) {
    return should_fail("fsync", EIO) ? -1 : (int)syscall(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) {
    return should_fail("fdatasync", EIO) ? -1 : (int)syscall(SYS_fdatasync, descriptor);
}

int rename(const char *from, const char *to) {
    return should_fail("rename", EIO) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
