#include "calibrate/llama.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

#include "calibrate/library.h"

static const struct library_wish wish = {
    "INGOT_LIBLLAMA",
    {"libllama.so", "libllama.so.0"},
    "running a model needs libllama: install the llama.cpp that Ingot was built against",
};

bool llama_find(struct llama *llama, struct error *error) {
    void *library = library_open(&wish, error);
    if (library == NULL) {
        return false;
    }
    const char *missing = NULL;
#define FIND_FUNCTION(name)                                                                        \
    llama->name = dlsym(library, #name);                                                           \
    missing = llama->name == NULL ? #name : missing;
    EACH_LLAMA_FUNCTION(FIND_FUNCTION)
    return missing == NULL || fail(error, FAULT_SYSTEM, "the library that was found has no %s; %s",
                                   missing, wish.way_out);
}

// Some builds keep each back end in a library of its own: beside libllama, or where ggml knows.
void llama_start(const struct llama *llama) {
    Dl_info found;
    if (llama->ggml_backend_dev_count() == 0 && dladdr(llama->llama_decode, &found) != 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s", found.dli_fname);
        llama->ggml_backend_load_all_from_path(dirname(path));
    }
    if (llama->ggml_backend_dev_count() == 0) {
        llama->ggml_backend_load_all();
    }
    llama->llama_backend_init();
}
