#include "convert/families/engine/modules.h"

#include <inttypes.h>
#include <string.h>

#include "convert/families/engine/sources.h"

struct subfolder {
    struct folder folder;
    struct folder *parent;
    const char *prefix;
};

static struct bytes *open_in_parent(struct context *context, struct folder *folder,
                                    const char *name) {
    const struct subfolder *subfolder = (const struct subfolder *)folder;
    return folder_open(context, subfolder->parent,
                       arena_format(folder->arena, "%s%s", subfolder->prefix, name));
}

static struct folder *subfolder_of(struct folder *parent, const char *path) {
    static const struct folder_methods methods = {.open = open_in_parent};
    struct arena *arena = parent->arena;
    struct subfolder *subfolder = arena_new(arena, struct subfolder, 1);
    struct folder *folder = &subfolder->folder;
    subfolder->parent = parent;
    subfolder->prefix = arena_format(arena, "%s/", path);
    *folder = (struct folder){
        .methods = &methods,
        .arena = arena,
        .name = arena_format(arena, "%s/%s", parent->name, text_printable(arena, text_of(path))),
        .base_name = parent->base_name};
    for (size_t index = 0; index < parent->file_count; index++) {
        if (starts_with(parent->files[index], subfolder->prefix)) {
            *arena_push(arena, folder->files, folder->file_count) =
                parent->files[index] + strlen(subfolder->prefix);
        }
    }
    return folder;
}

const char *modules_find(struct scope *scope, const char *kind, int64_t place) {
    const cJSON *modules = scope_file(scope, "modules.json");
    const cJSON *module = NULL;
    cJSON_ArrayForEach(module, modules) {
        const char *type = json_get_string(module, "type");
        const char *path = json_get_string(module, "path");
        if (type == NULL || path == NULL) {
            scope_fail(scope,
                       "modules.json must be a list of modules, each with a type and a path");
            return NULL;
        }
        if (ends_with(type, kind) && place-- == 0) {
            return path;
        }
    }
    return NULL;
}

bool modules_add_dense_sources(struct scope *scope) {
    const struct checkpoint_options plain = {0};
    for (int64_t place = 0; place < MODULE_LIMIT; place++) {
        const char *path = modules_find(scope, ".Dense", place);
        struct checkpoint checkpoint = {0};
        if (path == NULL) {
            break;
        }
        if (!checkpoint_open(scope->context, subfolder_of(scope->folder, path), NULL, &plain,
                             &checkpoint)) {
            return false;
        }
        sources_add(scope, &checkpoint,
                    arena_format(scope->context->arena, "dense_modules.%" PRId64 ".", place));
    }
    return true;
}
