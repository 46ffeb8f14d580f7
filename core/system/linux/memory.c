#include "core/system/system.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/support/numbers.h"

#define LARGE_BLOCK_BYTES (512 << 10)

void *system_reserve_pages(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void system_forget_pages(void *pages, size_t size) {
    madvise(pages, size, MADV_DONTNEED);
}

void system_prefer_huge_pages(void *pages, size_t size) {
    madvise(pages, size, MADV_HUGEPAGE);
}

void system_trim_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void system_return_large_blocks(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
#endif
}

void system_limit_memory_growth(uint64_t size) {
    char pages[32] = "";
    int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    struct rlimit limit;
    if (descriptor < 0) {
        return;
    }
    if (read(descriptor, pages, sizeof pages - 1) > 0 && getrlimit(RLIMIT_AS, &limit) == 0) {
        rlim_t mapped = strtoull(pages, NULL, 10) * system_page_bytes();
        limit.rlim_cur = MIN(mapped + size, limit.rlim_max);
        setrlimit(RLIMIT_AS, &limit);
    }
    close(descriptor);
}

int system_anonymous_file(void) {
    return memfd_create("ingot", MFD_CLOEXEC);
}
