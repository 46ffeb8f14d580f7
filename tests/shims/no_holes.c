// Preloaded into a program, makes its file systems lack fallocate, as NFS 3 does.
#include <errno.h>
#include <fcntl.h>

int fallocate64(int descriptor, int mode, off64_t offset, off64_t size) {
    (void)descriptor;
    (void)mode;
    (void)offset;
    (void)size;
    errno = EOPNOTSUPP;
    return -1;
}
