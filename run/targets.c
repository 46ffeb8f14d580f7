#include "run/targets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "calibrate/runtime/footprint.h"
#include "quantize/key_overrides.h"

#define LEAST_FIT_TOKENS 256
#define MOST_FIT_TOKENS (1 << 24)

static bool parse_target(enum target_kind kind, const char *word, struct size_target *target) {
    *target = (struct size_target){.kind = kind};
    if (kind != TARGET_BITS) {
        return parse_size(word, &target->bytes) && target->bytes > 0;
    }
    char *end = NULL;
    target->bits_per_weight = strtod(word, &end);
    return end == word + strspn(word, "0123456789.") && *end == '\0' && target->bits_per_weight > 0;
}

bool targets_parse(struct context *context, const struct run_options *options,
                   struct size_target **targets, size_t *count) {
    const struct {
        const char *flag;
        const char *example;
        const char *words;
    } flags[] = {
        [TARGET_FILE] = {"--target-size", "a size such as 4.5G", options->target_sizes},
        [TARGET_BITS] = {"--target-bpw", "a number such as 4.5", options->target_bpws},
        [TARGET_MEMORY] = {"--fit", "a size such as 8G", options->fits},
    };
    for (size_t kind = 0; kind < COUNT_OF(flags); kind++) {
        char *rest =
            flags[kind].words == NULL ? NULL : arena_string(context->arena, flags[kind].words);
        while (rest != NULL) {
            const char *word = strsep(&rest, ",");
            if (!parse_target(kind, word, arena_push(context->arena, *targets, *count))) {
                return fail(context->error, FAULT_USAGE,
                            "%s needs %s, or several with commas, not '%s'", flags[kind].flag,
                            flags[kind].example, word);
            }
        }
    }
    if (options->fit_tokens > 0 && options->fits == NULL) {
        return fail(context->error, FAULT_USAGE, "--ctx-size goes with --fit");
    }
    if (options->fit_tokens > MOST_FIT_TOKENS ||
        (options->fit_tokens > 0 && options->fit_tokens < LEAST_FIT_TOKENS)) {
        return fail(context->error, FAULT_USAGE, "--ctx-size is from %d to %d", LEAST_FIT_TOKENS,
                    MOST_FIT_TOKENS);
    }
    return *count == 0 || !options->pure ||
           fail(context->error, FAULT_USAGE,
                "a size target chooses each matrix's type; leave out --pure");
}

bool fit_reserve(struct context *context, const struct draft *draft, int64_t tokens,
                 uint64_t *bytes) {
    struct context own = {arena_create_scratch(context->arena), context->error, NULL};
    struct plan plan = draft->plan;
    plan.metadata = metadata_copy(own.arena, &plan.metadata);
    struct layout layout;
    struct footprint footprint;
    bool ok = key_overrides_apply(&own, &draft->request->key_overrides, &plan.metadata) &&
              gguf_lay_out(&own, &plan, draft->model->name, &(struct layout_options){0}, &layout) &&
              footprint_measure(&own, &layout, (uint32_t)tokens, &footprint);
    arena_destroy(own.arena);
    if (!ok) {
        error_append(context->error, "; --target-size does without");
        return fail_within(context->error, "%s: --fit cannot ask llama.cpp what it needs",
                           draft->model->name);
    }
    note(context->listener, NOTE_NOTICE,
         "for a context of %" PRId64
         " tokens, llama.cpp needs %s of cache and %s of buffers beside "
         "the file",
         tokens, size_text(footprint.cache_bytes).text, size_text(footprint.compute_bytes).text);
    *bytes = footprint.cache_bytes + footprint.compute_bytes;
    return true;
}
