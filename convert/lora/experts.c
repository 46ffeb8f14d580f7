// transformers holds a layer's experts in two parameters, gate_up_proj (or up_proj) and down_proj,
// and PEFT's `target_parameters` gives each of those one pair for all E experts:
//
//     lora_A [E * rank, inputs]      lora_B [outputs, rank * E]
//
// The pair is named after the module alone; of two, the first parameter's has ".base_layer" more.
// The checkpoint may hold the experts fused, either way up, or one by one. Which way up the pair's
// product is depends on the model and on PEFT's version. The shapes tell, unless they are square.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "convert/containers/derived.h"
#include "convert/containers/rearranged.h"
#include "convert/lora/low_rank.h"
#include "convert/lora/parts.h"
#include "convert/lora/regrouped.h"
#include "convert/lora/weights.h"

// From this version on, the product is upright unless the model says that it is transposed.
#define UPRIGHT_MINOR_VERSION 20

// The matrices that each expert has in a parameter, from the top down.
static const struct layout {
    const char *parameter;
    const char *parts[2];
} layouts[] = {
    {"gate_up_proj", {"gate_proj", "up_proj"}},
    {"gate_up_proj", {"w1", "w3"}},
    {"up_proj", {"up_proj"}},
    {"down_proj", {"down_proj"}},
    {"down_proj", {"w2"}},
};

// One parameter, as the checkpoint holds it.
struct parameter {
    const struct layout *layout; // NULL if the checkpoint lacks it
    const struct stored *fused;  // or NULL
    int64_t experts, rows, columns;
};

static const struct stored *find_part(const struct merge *merge, const char *module, int64_t expert,
                                      const char *part) {
    return base_find(merge, arena_format(merge->context->arena, "%s.%" PRId64 ".%s.weight", module,
                                         expert, part));
}

static const struct stored *find_fused(const struct merge *merge, const char *module,
                                       const char *parameter) {
    const char *name = arena_format(merge->context->arena, "%s.%s", module, parameter);
    const struct stored *fused = base_find(merge, name);
    if (fused == NULL) {
        fused = base_find(merge, arena_format(merge->context->arena, "%s.weight", name));
    }
    return fused != NULL && fused->rank == 3 && stored_count(fused) > 0 ? fused : NULL;
}

static struct parameter find_parameter(const struct merge *merge, const char *module,
                                       bool is_down) {
    for (const struct layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        if (equals(layout->parameter, "down_proj") != is_down) {
            continue;
        }
        const struct stored *fused = find_fused(merge, module, layout->parameter);
        if (fused != NULL) {
            return (struct parameter){layout, fused, fused->shape[0], fused->shape[1],
                                      fused->shape[2]};
        }
        const struct stored *first = find_part(merge, module, 0, layout->parts[0]);
        if (first != NULL && first->rank == 2) {
            int64_t experts = 1;
            while (find_part(merge, module, experts, layout->parts[0]) != NULL) {
                experts++;
            }
            const int64_t rows = first->shape[0] * (layout->parts[1] != NULL ? 2 : 1);
            return (struct parameter){layout, NULL, experts, rows, first->shape[1]};
        }
    }
    return (struct parameter){0};
}

static bool has_sides(const struct parameter *parameter, int64_t rows, int64_t columns) {
    return parameter->layout != NULL && parameter->rows == rows && parameter->columns == columns;
}

static bool fits(const struct parameter *parameter, const struct pair *pair) {
    return has_sides(parameter, pair->b->shape[0], pair->a->shape[1]) ||
           has_sides(parameter, pair->a->shape[1], pair->b->shape[0]);
}

// The other pair on the same module, whose tensors stay in the adapter until both are applied.
static bool find_other_pair(const struct merge *merge, const struct pair *pair,
                            struct pair *other) {
    struct arena *arena = merge->context->arena;
    const char *stem =
        pair->depth > 0 ? pair->module : arena_format(arena, "%s.base_layer", pair->module);
    other->a = tensor_set_get(&merge->adapter, arena_format(arena, "%s" LORA_A, stem));
    other->b = tensor_set_get(&merge->adapter, arena_format(arena, "%s" LORA_B, stem));
    return other->a != NULL && other->b != NULL;
}

static bool is_on_down(const struct merge *merge, const struct pair *pair,
                       const struct parameter parameters[2]) {
    if (fits(&parameters[0], pair) != fits(&parameters[1], pair)) {
        return fits(&parameters[1], pair);
    }
    return pair->depth == 0 &&
           lora_targets_parameter(
               &merge->settings, arena_format(merge->context->arena, "%s.down_proj", pair->module));
}

static bool is_recent(const struct merge *merge) {
    const char *version = json_get_string(merge->settings.tree, "peft_version");
    return version != NULL && (!starts_with(version, "0.") ||
                               strtol(version + strlen("0."), NULL, 10) >= UPRIGHT_MINOR_VERSION);
}

// Whether the checkpoint's matrices take the product transposed.
static bool find_orientation(const struct merge *merge, const struct pair *pair,
                             const struct parameter *own, const struct parameter *other,
                             bool *is_transposed) {
    struct pair other_pair;
    if (own->rows != own->columns) {
        *is_transposed = own->rows != pair->b->shape[0];
    } else if (find_other_pair(merge, pair, &other_pair) && other->rows != other->columns) {
        *is_transposed = other->rows != other_pair.b->shape[0];
    } else if (equals(json_get_string(merge->config, "model_type"), "gpt_oss")) {
        // Its quantized experts, unlike its plain ones, have a row for each output.
        *is_transposed = own->fused != NULL && !ends_with(own->fused->name, ".weight");
    } else if (is_recent(merge)) {
        *is_transposed = false;
    } else {
        return fail(merge->context->error, FAULT_INPUT,
                    "the matrices of %s are square, and older versions of PEFT disagree on which "
                    "way up to add the pair; merge it with the PEFT that trained it",
                    pair->module);
    }
    return true;
}

// `sum` has the factors of all experts.
static bool apply_to_each(struct merge *merge, const char *module,
                          const struct parameter *parameter, struct low_rank sum) {
    struct arena *arena = merge->context->arena;
    const char *const *parts = parameter->layout->parts;
    const int count = parts[1] != NULL ? 2 : 1;
    const int64_t rows = parameter->rows / count;
    for (int64_t expert = 0; expert < parameter->experts; expert++) {
        const struct stored *left = indexed_new(arena, sum.left->name, sum.left, expert);
        const struct stored *right = indexed_new(arena, sum.right->name, sum.right, expert);
        for (int part = 0; part < count; part++) {
            const struct low_rank own = {find_part(merge, module, expert, parts[part]),
                                         rows_new(arena, left->name, left, part * rows, rows),
                                         right, sum.scale};
            if (own.base == NULL || !low_rank_fits(&own)) {
                return fail(merge->context->error, FAULT_INPUT,
                            "the base's experts in %s differ from one another", module);
            }
            if (!base_replace(merge, low_rank_new(arena, own))) {
                return false;
            }
        }
    }
    return true;
}

static struct low_rank factors_of(struct merge *merge, const struct pair *pair, int64_t experts,
                                  bool is_transposed) {
    struct arena *arena = merge->context->arena;
    if (merge->regrouping == NULL) {
        merge->regrouping = regrouping_new(arena);
    }
    const struct view a = view_split(view_of(pair->a), 0, experts);
    const struct view b = view_of(regrouped_new(arena, merge->regrouping, pair->b, experts));
    if (is_transposed) {
        return (struct low_rank){.left = strided_new(arena, pair->a->name, view_swap(a, 1, 2)),
                                 .right = strided_new(arena, pair->b->name, view_swap(b, 1, 2))};
    }
    return (struct low_rank){.left = b.stored, .right = strided_new(arena, pair->a->name, a)};
}

bool apply_pair_on_experts(struct merge *merge, struct pair pair) {
    struct context *context = merge->context;
    const struct parameter parameters[] = {find_parameter(merge, pair.module, false),
                                           find_parameter(merge, pair.module, true)};
    const bool is_down = is_on_down(merge, &pair, parameters);
    const struct parameter *own = &parameters[is_down];
    if (!fits(own, &pair) || pair.a->shape[0] % own->experts != 0 || array_dtype(pair.a) == NULL ||
        array_dtype(pair.b) == NULL) {
        return fail(
            context->error, FAULT_INPUT,
            "the pair on %s is %s times %s, which fits none of the base's experts" WRONG_BASE,
            pair.module, shape_text(context->arena, pair.b), shape_text(context->arena, pair.a));
    }
    if (array_size(pair.b) > REGROUPED_BYTES_LIMIT) {
        return fail(context->error, FAULT_INPUT, "tensor %s is larger than the limit of %s",
                    pair.b->name, size_text(REGROUPED_BYTES_LIMIT).text);
    }
    const char *name = arena_format(context->arena, "%s.%s", pair.module, own->layout->parameter);
    bool is_transposed = false;
    float scale = 0;
    if (!find_orientation(merge, &pair, own, &parameters[!is_down], &is_transposed) ||
        !lora_scale(context, &merge->settings, name, pair.a->shape[0] / own->experts, &scale)) {
        return false;
    }
    struct low_rank sum = factors_of(merge, &pair, own->experts, is_transposed);
    sum.scale = scale;
    sum.base = own->fused;
    if (sum.base == NULL) {
        return apply_to_each(merge, pair.module, own, sum);
    }
    return low_rank_fits(&sum)
               ? base_replace(merge, low_rank_new(context->arena, sum))
               : fail(context->error, FAULT_INPUT, "it has two pairs for %s", sum.base->name);
}

static bool unfuse(struct merge *merge, const struct parameter *parameter) {
    struct arena *arena = merge->context->arena;
    const struct stored *fused = tensor_set_take(merge->base, parameter->fused->name);
    const char *const *parts = parameter->layout->parts;
    const int count = parts[1] != NULL ? 2 : 1;
    const int length = (int)(strstr(fused->name, parameter->layout->parameter) - fused->name);
    for (int64_t expert = 0; expert < parameter->experts; expert++) {
        const struct stored *matrix = indexed_new(arena, fused->name, fused, expert);
        for (int part = 0; part < count; part++) {
            const char *name = arena_format(arena, "%.*s%" PRId64 ".%s.weight", length, fused->name,
                                            expert, parts[part]);
            const int64_t rows = parameter->rows / count;
            if (!base_replace(merge, rows_new(arena, name, matrix, part * rows, rows))) {
                return false;
            }
        }
    }
    return true;
}

bool unfuse_experts_for(struct merge *merge, const char *module) {
    const char *mark = strstr(module, ".experts.");
    if (mark == NULL) {
        return true;
    }
    const char *experts =
        arena_copy(merge->context->arena, module, (size_t)(mark - module) + strlen(".experts"));
    const struct parameter up = find_parameter(merge, experts, false);
    const struct parameter down = find_parameter(merge, experts, true);
    const bool is_upright = up.fused != NULL && down.fused != NULL && up.columns == down.rows &&
                            up.rows == down.columns * (up.layout->parts[1] != NULL ? 2 : 1) &&
                            strstr(up.fused->name, up.layout->parameter) != NULL &&
                            strstr(down.fused->name, down.layout->parameter) != NULL;
    return !is_upright || (unfuse(merge, &up) && unfuse(merge, &down));
}
