#include "convert/lora/merge.h"

#include <inttypes.h>
#include <string.h>

#include "convert/containers/rearranged.h"
#include "convert/lora/low_rank.h"
#include "convert/lora/parts.h"
#include "convert/lora/weights.h"
#include "convert/trainers/names.h"

#define BASE_LAYER ".base_layer"

static const struct pair_naming {
    const char *a;
    const char *b;
    bool is_embedding;
} pair_namings[] = {
    {LORA_A, LORA_B, false},
    {".lora_embedding_A", ".lora_embedding_B", true},
};

static const struct stored *take_part(struct merge *merge, const char *stem, const char *suffix) {
    return tensor_set_take(&merge->adapter,
                           arena_format(merge->context->arena, "%s%s", stem, suffix));
}

// GPT-2's layers keep their matrices with a row for each input. PEFT's flag for that says nothing:
// it corrects the flag for each layer, and saves it as it stood for the last.
static bool has_input_rows(const struct merge *merge, const struct stored *base) {
    return equals(json_get_string(merge->config, "model_type"), "gpt2") &&
           strstr(base->name, ".c_") != NULL;
}

// A convolution is a matrix with a row for each output, and so are the two of its pair.
static const struct stored *as_matrix(struct arena *arena, const struct stored *stored) {
    if (stored == NULL || stored->rank <= 2 || stored_count(stored) == 0) {
        return stored;
    }
    struct stored *matrix = stored_renamed(arena, stored, stored->name);
    matrix->rank = 2;
    matrix->shape[1] = stored_count(stored) / stored->shape[0];
    return matrix;
}

static bool replace_in_shape(struct merge *merge, const struct stored *matrix) {
    const struct stored *old = tensor_set_get(merge->base, matrix->name);
    struct stored *changed = stored_renamed(merge->context->arena, matrix, matrix->name);
    changed->rank = old->rank;
    memcpy(changed->shape, old->shape, sizeof changed->shape);
    return base_replace(merge, changed);
}

// With `lora_bias`, lora_B has a bias, which is scaled like the product.
static bool apply_bias(struct merge *merge, const struct low_rank *sum, const struct stored *bias) {
    struct arena *arena = merge->context->arena;
    const char *name = text_replace(arena, sum->base->name, ".weight", ".bias");
    const struct stored *old = tensor_set_get(merge->base, name);
    const int64_t count = stored_count(bias);
    if (bias->rank != 1 || count != sum->base->shape[has_input_rows(merge, sum->base)] ||
        (old != NULL && stored_count(old) != count)) {
        return fail(merge->context->error, FAULT_INPUT, "tensor %s does not fit %s" WRONG_BASE,
                    bias->name, sum->base->name);
    }
    float *values = arena_new(arena, float, 2 * count);
    if (!stored_read(bias, 0, count, values + count, merge->context->error) ||
        (old != NULL && !stored_read(old, 0, count, values, merge->context->error))) {
        return false;
    }
    for (int64_t index = 0; index < count; index++) {
        values[index] += sum->scale * values[count + index];
    }
    return base_replace(merge,
                        stored_renamed(arena, view_of_values(arena, values, count).stored, name));
}

// Puts the sum in place, with whatever the adapter adds to a plain pair.
static bool apply_sum(struct merge *merge, const char *module, struct low_rank sum,
                      bool has_output_columns) {
    struct context *context = merge->context;
    const struct stored *magnitudes = take_part(merge, module, LORA_MAGNITUDE);
    const struct stored *bias = take_part(merge, module, ".lora_B.bias");
    if (merge->use == LORA_SEPARATE && (magnitudes != NULL || bias != NULL)) {
        return fail(context->error, FAULT_INPUT, "a GGUF adapter cannot hold %s; " MERGE_ADVICE,
                    bias != NULL ? "lora_bias" : "DoRA's magnitudes");
    }
    if (magnitudes == NULL && cJSON_IsTrue(json_get(merge->settings.tree, "use_dora"))) {
        return fail(context->error, FAULT_INPUT, "use_dora is set, but %s%s is missing", module,
                    LORA_MAGNITUDE);
    }
    const struct stored *changed = low_rank_new(context->arena, sum);
    if (magnitudes != NULL) {
        changed = with_magnitudes(context, changed, magnitudes, has_output_columns);
    }
    return changed != NULL && replace_in_shape(merge, changed) &&
           (bias == NULL || apply_bias(merge, &sum, bias));
}

static bool apply_pair_on_matrix(struct merge *merge, struct pair pair, bool is_embedding) {
    struct context *context = merge->context;
    struct arena *arena = context->arena;
    const char *name = arena_format(arena, "%s.weight", pair.module);
    if (base_find(merge, name) == NULL && !unfuse_experts_for(merge, pair.module)) {
        return false;
    }
    struct low_rank sum = {
        .base = as_matrix(arena, base_require(merge, name)), .left = pair.b, .right = pair.a};
    const char *key = lora_targets_parameter(&merge->settings, name) ? name : pair.module;
    if (sum.base == NULL || !base_claim(merge, sum.base, "pair") ||
        !lora_scale(context, &merge->settings, key, pair.a->shape[0], &sum.scale)) {
        return false;
    }
    // MLX adapts an embedding with a pair like any other, whose inputs are the tokens.
    const bool is_transposed = is_embedding || has_input_rows(merge, sum.base) ||
                               (merge->settings.is_mlx && name_is_embedding(name));
    if (is_transposed) {
        sum.left = transposed_new(arena, pair.a->name, pair.a);
        sum.right = transposed_new(arena, pair.b->name, pair.b);
    }
    if (!low_rank_fits(&sum)) {
        return fail(
            context->error, FAULT_INPUT, "%s is %s times %s, but the base's is %s" WRONG_BASE, name,
            shape_text(arena, sum.left), shape_text(arena, sum.right), shape_text(arena, sum.base));
    }
    return apply_sum(merge, pair.module, sum, is_transposed);
}

static bool apply_pair(struct merge *merge, const struct pair_naming *naming,
                       const struct stored *a, struct tensor_set *used) {
    struct context *context = merge->context;
    char *stem = arena_copy(context->arena, a->name, strlen(a->name) - strlen(naming->a));
    const char *b_name = arena_format(context->arena, "%s%s", stem, naming->b);
    a = as_matrix(context->arena, a);
    struct pair pair = {.module = stem,
                        .a = a,
                        .b = as_matrix(context->arena, tensor_set_get(&merge->adapter, b_name))};
    if (pair.b == NULL || a->rank != 2 || pair.b->rank != 2 || a->shape[0] != pair.b->shape[1] ||
        stored_count(a) == 0 || stored_count(pair.b) == 0) {
        return fail(context->error, FAULT_INPUT, "%s needs two matrices of one rank, %s and %s",
                    stem, naming->a + 1, naming->b + 1);
    }
    for (; ends_with(stem, BASE_LAYER); pair.depth++) {
        stem[strlen(stem) - strlen(BASE_LAYER)] = '\0';
    }
    return keep_going(context->listener, context->error) && tensor_set_add(context, used, a) &&
           tensor_set_add(context, used, pair.b) &&
           (ends_with(stem, ".experts") ? apply_pair_on_experts(merge, pair)
                                        : apply_pair_on_matrix(merge, pair, naming->is_embedding));
}

// Pairs stay in the adapter, since one may need to see another.
static bool apply_pairs(struct merge *merge) {
    const struct tensor_set *adapter = &merge->adapter;
    struct tensor_set used = {0};
    for (size_t row = 0; row < COUNT_OF(pair_namings); row++) {
        for (size_t slot = 0; slot < adapter->slot_count; slot++) {
            const struct stored *a = adapter->slots[slot];
            if (a != NULL && ends_with(a->name, pair_namings[row].a) &&
                !apply_pair(merge, &pair_namings[row], a, &used)) {
                return false;
            }
        }
    }
    for (size_t slot = 0; slot < adapter->slot_count; slot++) {
        const struct stored *left = adapter->slots[slot];
        if (left != NULL && tensor_set_get(&used, left->name) == NULL) {
            return fail(merge->context->error, FAULT_INPUT,
                        "tensor %s belongs to no pair, and is not supported; merge the adapter "
                        "with the library that trained it",
                        left->name);
        }
    }
    return true;
}

static int64_t token_count(const struct merge *merge) {
    return merge->embedding != NULL ? tensor_set_get(merge->base, merge->embedding)->shape[0] : 0;
}

static bool check_head(const struct merge *merge) {
    const struct stored *head =
        merge->head != NULL ? tensor_set_get(merge->base, merge->head) : NULL;
    return head == NULL || head->shape[0] == token_count(merge) ||
           fail(merge->context->error, FAULT_INPUT,
                "it leaves the embedding with %" PRId64 " rows and the head with %" PRId64
                "; save it with save_embedding_layers=True",
                token_count(merge), head->shape[0]);
}

// Whole tensors come first, since rows and pairs may be added to them.
static bool apply_all(struct merge *merge, int64_t *new_token_count) {
    if (!base_prepare(merge)) {
        return false;
    }
    const int64_t old_count = token_count(merge);
    if (!apply_wholes(merge) || !apply_token_rows(merge) || !apply_pairs(merge)) {
        return false;
    }
    *new_token_count = token_count(merge) != old_count ? token_count(merge) : 0;
    return (*new_token_count == 0 || check_head(merge)) && base_finish(merge);
}

bool lora_apply(struct context *context, struct folder *adapter, enum lora_use use,
                const cJSON *config, struct tensor_set *set, int64_t *new_token_count) {
    struct merge merge = {.context = context, .use = use, .config = config, .base = set};
    if (!lora_settings_read(context, adapter, &merge.settings) ||
        !lora_weights_read(context, adapter, &merge.adapter)) {
        return false;
    }
    if (use == LORA_MERGE && json_get(merge.settings.tree, "alora_invocation_tokens") != NULL) {
        return fail(context->error, FAULT_INPUT,
                    "%s: an activated LoRA applies only after its invocation, so it cannot be "
                    "merged; convert it to a GGUF adapter with: convert ADAPTER --base BASE",
                    adapter->name);
    }
    return apply_all(&merge, new_token_count) || fail_within(context->error, "%s", adapter->name);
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
