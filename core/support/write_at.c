#include "core/support/write_at.h"

#include <errno.h>
#include <unistd.h>

bool write_at(int descriptor, const char *path, uint64_t offset, const void *data, size_t size,
              struct error *error) {
    errno = ENOSPC; // what a short write means
    if (pwrite(descriptor, data, size, (off_t)offset) != (ssize_t)size) {
        error_set_errno(error, "%s: cannot write", path);
        error_append(error, "; free some space, or write elsewhere");
        return false;
    }
    return true;
}
