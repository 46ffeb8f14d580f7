// A name or link on the Hub, as a user gives it.
#include <assert.h>
#include <stdlib.h>

#include "remote/names.h"
#include "remote/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    const char *text = arena_copy(context.arena, data, size);
    struct hub_name name;
    struct hub_name again;
    assert(!is_hub_file_link(text, HUB_DEFAULT_ENDPOINT) ||
           hub_link_path(text, HUB_DEFAULT_ENDPOINT));
    if (hub_name_parse(&context, text, HUB_DEFAULT_ENDPOINT, &name)) {
        assert(is_safe_path(name.repo) && is_safe_path(name.revision));
        assert(!*name.path || is_safe_path(name.path));
        // Messages spell a name so that it can be given back.
        const char *spelled = hub_name_text(context.arena, &name, name.path);
        if (hub_name_parse(&context, spelled, HUB_DEFAULT_ENDPOINT, &again)) {
            assert(equals(name.repo, again.repo) && equals(name.revision, again.revision));
            assert(equals(name.path, again.path) && name.is_dataset == again.is_dataset);
        }
    }
    arena_destroy(context.arena);
    return 0;
}
