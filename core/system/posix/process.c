#include "core/system/system.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/support/numbers.h"

// The limit on open files may be a billion, or none at all.
#define MOST_DESCRIPTORS 65536L

int system_processor_quota(void) {
    return 0;
}

bool system_pipe(int ends[2]) {
    if (pipe(ends) != 0) {
        return false;
    }
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

void system_close_from(int first_descriptor) {
    long limit = sysconf(_SC_OPEN_MAX);
    long end = limit < 0 ? MOST_DESCRIPTORS : MIN(limit, MOST_DESCRIPTORS);
    for (int descriptor = first_descriptor; descriptor < end; descriptor++) {
        close(descriptor);
    }
}
