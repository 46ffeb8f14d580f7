#include "run/save.h"

#include "gguf/partial.h"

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
