#include "core/system/system.h"

#include <dlfcn.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/support/numbers.h"

// Far more than any model has shards. macOS calls its hard limit infinite, and refuses that.
#define ENOUGH_OPEN_FILES ((rlim_t)1 << 20)

char **system_environment(void) {
    extern char **environ; // NOLINT(readability-redundant-declaration): only glibc declares it
    return environ;
}

void system_clear_environment(void) {
    if (system_environment() != NULL) {
        system_environment()[0] = NULL;
    }
}

uint64_t system_memory_bytes(void) {
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * system_page_bytes();
}

size_t system_page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

bool system_random(void *bytes, size_t size) {
    return getentropy(bytes, size) == 0;
}

void system_raise_open_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return;
    }
    // Where the true ceiling is lower than the hard limit says, halving finds it.
    rlim_t present = limit.rlim_cur;
    limit.rlim_cur = MIN(limit.rlim_max, ENOUGH_OPEN_FILES);
    while (limit.rlim_cur > present && setrlimit(RLIMIT_NOFILE, &limit) != 0) {
        limit.rlim_cur /= 2;
    }
}

static void lower_limit(int resource, rlim_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = MIN(most, limit.rlim_max);
        setrlimit(resource, &limit);
    }
}

void system_limit_processor_time(int seconds) {
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_CPU, (rlim_t)seconds);
}

void *system_open_library(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

const char *system_library_failure(void) {
    return dlerror();
}

void *system_find_function(void *library, const char *name) {
    return dlsym(library, name);
}
