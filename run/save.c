#include "run/save.h"

#include "gguf/partial.h"
#include "gguf/reader.h"

bool save_check(struct context *context, const char *path) {
    struct error ignored;
    struct context probe = {arena_create_scratch(context->arena), &ignored, NULL};
    struct bytes *earlier = bytes_open_file(&probe, path);
    bool is_gguf = false;
    bool ok =
        earlier == NULL || !gguf_has_magic(earlier, &is_gguf, &ignored) || !is_gguf ||
        fail(context->error, FAULT_USAGE,
             "%s: is a GGUF file, and will not be replaced by text; choose another name", path);
    probe.error = context->error;
    struct partial_file file;
    ok = ok && partial_open(&probe, &(struct model){0}, path, 0, &file);
    if (ok && partial_is_new(&file)) {
        partial_discard(&file);
    }
    arena_destroy(probe.arena);
    return ok;
}

bool save_text(struct context *context, const char *path, struct text text, struct bytes **inputs,
               size_t input_count) {
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    struct model model = {.sources = inputs, .source_count = input_count};
    struct partial_file file;
    bool ok = partial_open(&own, &model, path, text.size, &file) &&
              partial_empty(&file, own.error) &&
              partial_write(&file, 0, text.data, text.size, own.error) &&
              partial_sync(&file, own.error) && partials_publish(&own, &file, 1);
    if (!ok) {
        partial_discard(&file);
    }
    arena_destroy(own.arena);
    return ok;
}
