// PEFT names its tensors "base_model.model." + MODULE + one of:
//
//     .lora_A.weight [rank, inputs]      .lora_B.weight [outputs, rank]
//     .lora_embedding_A [rank, tokens]   .lora_embedding_B [width, rank]
//     .weight or .bias                   a whole tensor, perhaps under .base_layer
#include "convert/lora/merge.h"

#include <string.h>

#include "convert/containers/box.h"
#include "convert/containers/rearranged.h"
#include "convert/containers/shards.h"
#include "convert/lora/low_rank.h"
#include "convert/lora/settings.h"

#define PEFT_PREFIX "base_model.model."
#define HEAD "lm_head.weight"
#define COMPARED_VALUES (1 << 20)

static const struct pair_naming {
    const char *a;
    const char *b;
    bool is_embedding;
} pair_namings[] = {
    {".lora_A.weight", ".lora_B.weight", false},
    {".lora_embedding_A", ".lora_embedding_B", true},
};

// PEFT names modules as transformers loads them, which is not always as checkpoints do.
static const char *const prefix_changes[][2] = {
    {"", ""},
    {"model.", ""},
    {"transformer.", ""},
    {"", "model."},
    {"", "transformer."},
    {"model.language_model.", "language_model.model."},
    {"model.language_model.", "model."},
    {"language_model.model.", "model.language_model."},
    {"lm_head.", "language_model.lm_head."},
};

static const char *const embedding_suffixes[] = {"embed_tokens.weight", "wte.weight",
                                                 "word_embeddings.weight"};

struct merge {
    struct context *context;
    enum lora_use use;
    const cJSON *config;
    struct lora_settings settings;
    struct tensor_set adapter; // what has not been used yet
    struct tensor_set *base;
    const struct stored *tied; // the embedding, while it is also the head
};

static const char *without_prefix(const char *name) {
    return name + (starts_with(name, PEFT_PREFIX) ? strlen(PEFT_PREFIX) : 0);
}

static const struct stored *find_base(const struct merge *merge, const char *name) {
    for (size_t row = 0; row < COUNT_OF(prefix_changes); row++) {
        const char *from = prefix_changes[row][0];
        if (starts_with(name, from)) {
            const struct stored *base = tensor_set_get(
                merge->base, arena_format(merge->context->arena, "%s%s", prefix_changes[row][1],
                                          name + strlen(from)));
            if (base != NULL) {
                return base;
            }
        }
    }
    return NULL;
}

static const struct stored *find_tied(const struct merge *merge) {
    if (find_base(merge, HEAD) != NULL) {
        return NULL;
    }
    for (size_t slot = 0; slot < merge->base->slot_count; slot++) {
        const struct stored *stored = merge->base->slots[slot];
        for (size_t row = 0; stored != NULL && row < COUNT_OF(embedding_suffixes); row++) {
            if (ends_with(stored->name, embedding_suffixes[row])) {
                return stored;
            }
        }
    }
    return NULL;
}

// The base's tensor, or the embedding for a head that is tied to it.
static const struct stored *require_base(const struct merge *merge, const char *name) {
    const struct stored *base = merge->tied != NULL && equals(name, HEAD)
                                    ? stored_renamed(merge->context->arena, merge->tied, HEAD)
                                    : find_base(merge, name);
    if (base == NULL) {
        error_set(merge->context->error, FAULT_INPUT,
                  "the base model has no tensor %s; is it the adapter's base?", name);
    }
    return base;
}

// An adapter changes the embedding and the head one by one, so changing either unties them.
static bool replace(struct merge *merge, const struct stored *changed) {
    struct context *context = merge->context;
    const struct stored *tied = merge->tied;
    if (tied != NULL && (equals(changed->name, HEAD) || equals(changed->name, tied->name))) {
        if (merge->use == LORA_SEPARATE) {
            return fail(context->error, FAULT_INPUT,
                        "it changes %s, and llama.cpp cannot adapt a head that is tied to the "
                        "embedding; merge it with: convert BASE --lora ADAPTER",
                        changed->name);
        }
        merge->tied = NULL;
        if (!tensor_set_add(context, merge->base, stored_renamed(context->arena, tied, HEAD))) {
            return false;
        }
    }
    tensor_set_take(merge->base, changed->name);
    return tensor_set_add(context, merge->base, changed);
}

static bool is_float(const struct stored *stored) {
    const struct dtype *dtype = element_dtype(stored);
    return dtype != NULL && dtype->kind == DTYPE_IS_FLOAT;
}

static bool compare(struct context *context, const struct stored *a, const struct stored *b,
                    bool *is_same) {
    struct arena *scratch = arena_create_scratch(context->arena);
    const int64_t count = stored_count(a);
    const int64_t step = LESSER(count, COMPARED_VALUES);
    float *values = arena_new(scratch, float, 2 * step + 1);
    bool is_read = true;
    *is_same = true;
    for (int64_t first = 0; *is_same && first < count; first += step) {
        const int64_t run = LESSER(count - first, step);
        is_read = stored_read(a, first, run, values, context->error) &&
                  stored_read(b, first, run, values + run, context->error);
        *is_same = is_read && memcmp((void *)values, (void *)(values + run),
                                     (size_t)run * sizeof *values) == 0;
    }
    arena_destroy(scratch);
    return is_read;
}

static bool apply_whole(struct merge *merge, const struct stored *whole) {
    struct context *context = merge->context;
    const char *name =
        text_replace(context->arena, without_prefix(whole->name), ".base_layer.", ".");
    name = text_replace(context->arena, name, ".modules_to_save.", ".");
    const struct stored *base = require_base(merge, name);
    if (base == NULL) {
        return false;
    }
    const char *shape = shape_text(context->arena, whole);
    if (!is_float(whole) || !equals(shape, shape_text(context->arena, base))) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is %s, and the base's is floats %s; if tokens were added, merge the "
                    "adapter with PEFT, and save the tokenizer with it",
                    whole->name, shape, shape_text(context->arena, base));
    }
    // PEFT saves a copy of an adapted embedding, in case it was resized.
    bool is_same = false;
    if ((merge->use == LORA_SEPARATE || merge->tied != NULL) &&
        !compare(context, whole, base, &is_same)) {
        return false;
    }
    if (merge->use == LORA_SEPARATE && !is_same) {
        return fail(context->error, FAULT_INPUT,
                    "it replaces %s whole, which a GGUF adapter cannot do; merge it with: convert "
                    "BASE --lora ADAPTER",
                    name);
    }
    return is_same || replace(merge, stored_renamed(context->arena, whole, base->name));
}

// GPT-2's layers keep their matrices with a row for each input. PEFT's flag for that is saved as it
// stood for the last layer that it adapted.
static bool has_input_rows(const struct merge *merge, const char *name) {
    const char *model_type = json_get_string(merge->config, "model_type");
    return !equals(name, HEAD) && (equals(model_type, "gpt2") ||
                                   cJSON_IsTrue(json_get(merge->settings.tree, "fan_in_fan_out")));
}

static bool apply_pair(struct merge *merge, const struct pair_naming *naming,
                       const struct stored *a) {
    struct context *context = merge->context;
    struct arena *arena = context->arena;
    const char *stem = arena_copy(arena, a->name, strlen(a->name) - strlen(naming->a));
    const char *name = arena_format(arena, "%s.weight", without_prefix(stem));
    const struct stored *b =
        tensor_set_take(&merge->adapter, arena_format(arena, "%s%s", stem, naming->b));
    if (b == NULL || !is_float(a) || !is_float(b) || a->rank != 2 || b->rank != 2 ||
        a->shape[0] != b->shape[1] || a->shape[0] < 1 || a->shape[0] > LORA_RANK_LIMIT) {
        return fail(context->error, FAULT_INPUT,
                    "%s needs two float matrices, %s and %s, of one rank from 1 to the limit of %d",
                    stem, naming->a + 1, naming->b + 1, LORA_RANK_LIMIT);
    }
    struct low_rank sum = {.base = require_base(merge, name), .left = b, .right = a};
    if (sum.base == NULL ||
        !lora_scale(context, &merge->settings, without_prefix(stem), a->shape[0], &sum.scale)) {
        return false;
    }
    if (naming->is_embedding || has_input_rows(merge, name)) {
        sum.left = transposed_new(arena, a->name, a);
        sum.right = transposed_new(arena, b->name, b);
    }
    if (sum.base->rank != 2 || sum.base->shape[0] != sum.left->shape[0] ||
        sum.base->shape[1] != sum.right->shape[1] || low_rank_of(sum.base) != NULL) {
        return fail(context->error, FAULT_INPUT,
                    "%s is %s times %s, but the base's is %s; is it the adapter's base?", name,
                    shape_text(arena, sum.left), shape_text(arena, sum.right),
                    shape_text(arena, sum.base));
    }
    return replace(merge, low_rank_new(arena, sum));
}

// Whole tensors come first, since a pair may be added to one.
static bool apply_all(struct merge *merge) {
    struct tensor_set *adapter = &merge->adapter;
    for (size_t slot = 0; slot < adapter->slot_count; slot++) {
        const char *name = adapter->slots[slot]->name;
        if (strstr(name, ".lora_") == NULL && !apply_whole(merge, tensor_set_take(adapter, name))) {
            return false;
        }
    }
    for (size_t row = 0; row < COUNT_OF(pair_namings); row++) {
        for (size_t slot = 0; slot < adapter->slot_count; slot++) {
            const struct stored *a = adapter->slots[slot];
            if (a != NULL && ends_with(a->name, pair_namings[row].a) &&
                !apply_pair(merge, &pair_namings[row], tensor_set_take(adapter, a->name))) {
                return false;
            }
        }
    }
    for (size_t slot = 0; slot < adapter->slot_count; slot++) {
        if (adapter->slots[slot] != NULL) {
            return fail(merge->context->error, FAULT_INPUT,
                        "tensor %s is not half of a LoRA pair, and is not supported",
                        adapter->slots[slot]->name);
        }
    }
    return adapter->slot_count > 0 || fail(merge->context->error, FAULT_INPUT, "it has no tensors");
}

bool lora_apply(struct context *context, struct folder *adapter, enum lora_use use,
                const cJSON *config, struct tensor_set *set) {
    struct merge merge = {.context = context, .use = use, .config = config, .base = set};
    if (!lora_settings_read(context, adapter, &merge.settings) ||
        !shards_read(context, adapter, WEIGHTS_ADAPTER, &merge.adapter)) {
        return false;
    }
    if (use == LORA_MERGE && json_get(merge.settings.tree, "alora_invocation_tokens") != NULL) {
        return fail(context->error, FAULT_INPUT,
                    "%s: an activated LoRA applies only after its invocation, so it cannot be "
                    "merged; convert it to a GGUF adapter with: convert ADAPTER --base BASE",
                    adapter->name);
    }
    merge.tied = find_tied(&merge);
    return apply_all(&merge) || fail_within(context->error, "%s", adapter->name);
}

bool lora_check_none_left(const struct tensor_set *set, struct error *error) {
    const char *marks[] = {".lora_A.", ".lora_B.", ".lora_embedding_"};
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        for (size_t row = 0; set->slots[slot] != NULL && row < COUNT_OF(marks); row++) {
            if (strstr(set->slots[slot]->name, marks[row]) != NULL) {
                return fail(error, FAULT_INPUT,
                            "tensor %s belongs to a LoRA adapter that was never merged, and its "
                            "scale is not saved here; save the adapter by itself and pass it with "
                            "--lora, or merge it with PEFT's merge_and_unload",
                            set->slots[slot]->name);
            }
        }
    }
    return true;
}
