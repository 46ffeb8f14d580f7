// Preloaded into a program, makes any disk accept FICLONERANGE on the terms of btrfs and XFS.
#include <errno.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BLOCK 4096

static int clone_range(int target, const struct file_clone_range *range) {
    errno = EINVAL;
    if ((range->src_offset | range->src_length | range->dest_offset) % BLOCK != 0) {
        return -1;
    }
    char block[BLOCK];
    for (off_t done = 0; done < (off_t)range->src_length; done += BLOCK) {
        if (pread((int)range->src_fd, block, BLOCK, (off_t)range->src_offset + done) != BLOCK ||
            pwrite(target, block, BLOCK, (off_t)range->dest_offset + done) != BLOCK) {
            return -1;
        }
    }
    return 0;
}

int ioctl(int descriptor, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    return request == FICLONERANGE ? clone_range(descriptor, argument)
                                   : (int)syscall(SYS_ioctl, descriptor, request, argument);
}
