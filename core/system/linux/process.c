#include "core/system/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int system_processor_quota(void) {
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (file == NULL) {
        return 0;
    }
    char line[64];
    long quota = 0;
    long period = 0;
    if (fgets(line, sizeof line, file) != NULL) {
        char *end = NULL;
        quota = strtol(line, &end, 10);
        period = strtol(end, NULL, 10);
    }
    fclose(file);
    return quota > 0 && period > 0 ? (int)((quota + period - 1) / period) : 0;
}

bool system_pipe(int ends[2]) {
    return pipe2(ends, O_CLOEXEC) == 0;
}

void system_close_from(int first_descriptor) {
    closefrom(first_descriptor);
}
