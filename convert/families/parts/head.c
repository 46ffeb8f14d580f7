#include "convert/families/engine/expression.h"
#include "convert/families/engine/sources.h"
#include "convert/families/parts/parts.h"
#include "core/support/numbers.h"

#define COMPARED_AT_ONCE ((int64_t)1 << 20)

static const struct tensor_rule own_tensors[] = {
    {"output", "lm_head"},
    {"output", "embed_tokens", .when = "is_tied"},
    {0},
};

const struct family own_head_part = {.tensors = own_tensors};

// Reads both tensors, but few checkpoints hold a copy of a tied head.
static struct datum are_equal(struct scope *scope, const struct arguments *arguments) {
    const struct source *a = sources_find(scope, arguments->at[0].string, false);
    const struct source *b = sources_find(scope, arguments->at[1].string, false);
    if (a == NULL || b == NULL || stored_count(a->stored) != stored_count(b->stored)) {
        return datum_number(false);
    }
    struct context *context = scope->context;
    struct arena *scratch = arena_create_scratch(context->arena);
    float *values_a = arena_new(scratch, float, COMPARED_AT_ONCE);
    float *values_b = arena_new(scratch, float, COMPARED_AT_ONCE);
    bool ok = true;
    bool agree = true;
    for (int64_t first = 0; ok && agree && first < stored_count(a->stored);
         first += COMPARED_AT_ONCE) {
        int64_t count = MIN(COMPARED_AT_ONCE, stored_count(a->stored) - first);
        ok = keep_going(context->listener, context->error) &&
             stored_read(a->stored, first, count, values_a, context->error) &&
             stored_read(b->stored, first, count, values_b, context->error);
        for (int64_t index = 0; index < count; index++) {
            agree = agree && values_a[index] == values_b[index];
        }
    }
    arena_destroy(scratch);
    return ok ? datum_number(agree) : scope_fail_to_read(scope);
}

static const struct function tied_functions[] = {
    {"are_equal", "ss", are_equal},
    {0},
};

static const struct tensor_rule tied_tensors[] = {
    {"output", .when = "false"},
    {0},
};

static const struct limit tied_limits[] = {
    {"tie_word_embeddings",
     "has('lm_head') ? are_equal('lm_head', 'embed_tokens') : is_tied || option('vocabulary_only')",
     "the head is not the embedding, and llama.cpp always runs this family with the two tied"},
    {0},
};

static const struct drop tied_drops[] = {
    {"lm_head.weight"},
    {0},
};

const struct family tied_head_part = {
    .tensors = tied_tensors,
    .limits = tied_limits,
    .drops = tied_drops,
    .functions = tied_functions,
};
