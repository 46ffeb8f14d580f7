// PEFT's trainable tokens: MODULE.trainable_tokens_delta holds the new rows, despite its name, for
// the tokens that the config lists. They may lie beyond the base's last row.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "convert/containers/dtype.h"
#include "convert/lora/parts.h"
#include "convert/lora/weights.h"
#include "core/support/numbers.h"

struct new_row {
    int64_t token;
    int64_t place; // in `rows`
};

struct patched {
    const struct stored *base;
    const struct stored *rows;
    struct new_row *new_rows; // by token
    int64_t count;
};

// The first new row whose token is `token` or later.
static const struct new_row *first_from(const struct patched *patched, int64_t token) {
    int64_t low = 0;
    for (int64_t high = patched->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (patched->new_rows[middle].token < token) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return patched->new_rows + low;
}

static int64_t count_in_base(const struct patched *patched, int64_t first, int64_t count) {
    return MIN(count, stored_count(patched->base) - first);
}

static void patched_needs(const struct stored *stored, int64_t first, int64_t count,
                          struct span_list *list) {
    const struct patched *patched = stored->details;
    const int64_t width = patched->rows->shape[1];
    if (count_in_base(patched, first, count) > 0) {
        patched->base->encoding->needs(patched->base, first, count_in_base(patched, first, count),
                                       list);
    }
    if (first_from(patched, first / width) < first_from(patched, (first + count - 1) / width + 1)) {
        patched->rows->encoding->needs(patched->rows, 0, stored_count(patched->rows), list);
    }
}

static void patched_decode(const struct stored *stored, const struct fetched *fetched,
                           int64_t first, int64_t count, float *values) {
    const struct patched *patched = stored->details;
    const int64_t width = patched->rows->shape[1];
    if (count_in_base(patched, first, count) > 0) {
        patched->base->encoding->decode(patched->base, fetched, first,
                                        count_in_base(patched, first, count), values);
    }
    const struct new_row *last = first_from(patched, (first + count - 1) / width + 1);
    for (const struct new_row *row = first_from(patched, first / width); row < last; row++) {
        const int64_t begin = MAX(first, row->token * width);
        const int64_t end = MIN(first + count, (row->token + 1) * width);
        patched->rows->encoding->decode(patched->rows, fetched, row->place * width + begin % width,
                                        end - begin, values + (begin - first));
    }
}

static int compare_tokens(const void *left, const void *right) {
    const struct new_row *a = left;
    const struct new_row *b = right;
    if (a->token != b->token) {
        return a->token < b->token ? -1 : 1;
    }
    return (a->place > b->place) - (a->place < b->place);
}

// The config has one list, or one for each module; a tied head takes the embedding's.
static const cJSON *tokens_of(const struct merge *merge, const char *module) {
    const cJSON *lists = json_get(merge->settings.tree, "trainable_token_indices");
    if (!cJSON_IsObject(lists)) {
        return lists != NULL ? lists : json_get(merge->settings.tree, "token_indices");
    }
    const cJSON *list = NULL;
    cJSON_ArrayForEach(list, lists) {
        if (ends_with(module, list->string)) {
            return list;
        }
    }
    return lists->child;
}

static bool read_tokens(struct context *context, const cJSON *list, struct patched *patched) {
    const struct stored *rows = patched->rows;
    const cJSON *item = NULL;
    size_t count = 0;
    bool is_valid = rows->rank == 2 && patched->base->rank == 2 && stored_count(rows) > 0 &&
                    rows->shape[1] == patched->base->shape[1];
    cJSON_ArrayForEach(item, list) {
        struct new_row row = {.place = (int64_t)count};
        is_valid = is_valid && json_integer(item, &row.token) && row.token >= 0;
        *arena_push(context->arena, patched->new_rows, count) = row;
    }
    patched->count = (int64_t)count;
    if (!is_valid || count == 0 || patched->count != rows->shape[0]) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is %s, which does not fit the %zu tokens of trainable_token_indices "
                    "and the base's %s",
                    rows->name, shape_text(context->arena, rows), count,
                    shape_text(context->arena, patched->base));
    }
    qsort(patched->new_rows, count, sizeof *patched->new_rows, compare_tokens);
    return true;
}

static bool patch(struct merge *merge, const struct stored *base, const struct stored *rows,
                  const cJSON *tokens) {
    static const struct encoding encoding = {"new rows", patched_needs, patched_decode, NULL};
    struct context *context = merge->context;
    struct patched patched = {.base = base, .rows = rows};
    if (!base_claim(merge, base, "set of rows") || !read_tokens(context, tokens, &patched)) {
        return false;
    }
    struct stored *changed = stored_renamed(context->arena, base, base->name);
    for (int64_t index = 0; index < patched.count; index++) {
        const int64_t token = patched.new_rows[index].token;
        if (token > changed->shape[0]) {
            return fail(context->error, FAULT_INPUT,
                        "it trains the token %" PRId64 ", but nothing holds a row for %" PRId64
                        "; save the adapter with save_embedding_layers=True",
                        token, changed->shape[0]);
        }
        changed->shape[0] += token == changed->shape[0];
    }
    changed->encoding = &encoding;
    changed->type = NULL;
    changed->details = arena_copy(context->arena, &patched, sizeof patched);
    return base_replace(merge, changed);
}

static bool has_rows_for_head(const struct merge *merge) {
    for (size_t slot = 0; slot < merge->adapter.slot_count; slot++) {
        const struct stored *stored = merge->adapter.slots[slot];
        if (stored != NULL && ends_with(stored->name, "lm_head" LORA_TOKENS)) {
            return true;
        }
    }
    return false;
}

bool apply_token_rows(struct merge *merge) {
    struct arena *arena = merge->context->arena;
    const bool head_follows = !has_rows_for_head(merge);
    for (size_t slot = 0; slot < merge->adapter.slot_count; slot++) {
        const struct stored *rows = merge->adapter.slots[slot];
        if (rows == NULL || !ends_with(rows->name, LORA_TOKENS)) {
            continue;
        }
        if (merge->use == LORA_SEPARATE) {
            return fail(
                merge->context->error, FAULT_INPUT,
                "it trains some tokens' rows, which a GGUF adapter cannot hold; " MERGE_ADVICE);
        }
        tensor_set_take(&merge->adapter, rows->name);
        const char *module = text_replace(arena, rows->name, LORA_TOKENS, "");
        const cJSON *tokens = tokens_of(merge, module);
        const struct stored *base = base_require(merge, arena_format(arena, "%s.weight", module));
        const struct stored *twin = base != NULL && head_follows ? base_twin(merge, base) : NULL;
        if (base == NULL || !patch(merge, base, rows, tokens) ||
            (twin != NULL && !patch(merge, twin, rows, tokens))) {
            return false;
        }
    }
    return true;
}
