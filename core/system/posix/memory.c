#include "core/system/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

void *system_reserve_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void system_forget_pages(void *pages, size_t size) {
    posix_madvise(pages, size, POSIX_MADV_DONTNEED);
}

void system_prefer_huge_pages(void *pages, size_t size) {
    (void)pages;
    (void)size;
}

void system_trim_heap(void) {
}

void system_return_large_blocks(void) {
}

// POSIX has a limit on what is mapped, but no way to ask how much is mapped already.
void system_limit_memory_growth(uint64_t size) {
    (void)size;
}

int system_anonymous_file(void) {
    FILE *file = tmpfile();
    if (file == NULL) {
        return -1;
    }
    int descriptor = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    fclose(file);
    return descriptor;
}
