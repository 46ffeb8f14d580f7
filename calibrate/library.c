#include "calibrate/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define OPEN_MODE (RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)

static void *open_first(const char *folder, const char *const *names) {
    void *library = NULL;
    for (; library == NULL && *names != NULL; names++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", folder, *names);
        library = dlopen(path, OPEN_MODE);
    }
    return library;
}

void *library_open(const struct library_wish *wish, struct error *error) {
    const char *chosen = getenv(wish->variable);
    void *library = NULL;
    if (chosen != NULL && *chosen != '\0') {
        library = dlopen(chosen, OPEN_MODE);
    } else {
        library = *LLAMA_FOLDER == '\0' ? NULL : open_first(LLAMA_FOLDER "/", wish->names);
        library = library != NULL ? library : open_first("", wish->names);
    }
    if (library == NULL) {
        error_set(error, FAULT_SYSTEM, "%s; %s, or set %s to its path", dlerror(), wish->way_out,
                  wish->variable);
    }
    return library;
}
