// How MLX's layout differs, for E experts, H heads, C channels and a kernel of K:
//
//     switch_mlp.NAME.weight   [E, outputs, inputs]: all of a layer's experts in one tensor
//     embed_q, unembed_out     [H, latent, keys] and [H, values, latent], in place of kv_b_proj
//     a convolution            [C, K, 1] for [C, 1, K]
//     Qwen3.5's norms          with the 1 added that transformers adds when it runs them
//     GPT-2's matrices         with a row for each output
#include "convert/trainers/mlx.h"

#include <inttypes.h>
#include <string.h>

#include "convert/containers/derived.h"
#include "convert/containers/rearranged.h"

#define MOST_EXPERTS 4096

// How a stack's name changes for one of its experts, whose number replaces the '$'.
static const char *const expert_names[][2] = {
    {".switch_mlp.fc1.", ".experts.$.up_proj."},
    {".switch_mlp.fc2.", ".experts.$.down_proj."},
    {".switch_mlp.", ".experts.$."},
    {".experts.switch_glu.", ".experts.$."},
    {".experts.gate_proj.weight", ".experts.$.gate_proj.weight"},
    {".experts.up_proj.weight", ".experts.$.up_proj.weight"},
    {".experts.down_proj.weight", ".experts.$.down_proj.weight"},
};

static const char *const shifted_norms[] = {
    ".input_layernorm.weight", ".post_attention_layernorm.weight",
    "model.norm.weight",       ".q_norm.weight",
    ".k_norm.weight",
};

struct restoring {
    struct context *context;
    struct tensor_set *set;
    const char *model_type;
    bool has_moved_kernels;
    bool has_output_rows; // GPT-2
};

static const struct stored *sibling(const struct restoring *restoring, const struct stored *stored,
                                    const char *piece, const char *other_piece) {
    return tensor_set_get(
        restoring->set, text_replace(restoring->context->arena, stored->name, piece, other_piece));
}

static bool is_moved_kernel(const struct stored *stored) {
    return (ends_with(stored->name, "conv1d.weight") || ends_with(stored->name, ".conv.weight")) &&
           strstr(stored->name, "audio") == NULL && stored->rank == 3 && stored->shape[1] > 1 &&
           stored->shape[2] == 1;
}

static bool split_experts(const struct restoring *restoring, const struct stored *stack,
                          const char *const names[2]) {
    struct arena *arena = restoring->context->arena;
    const char *pattern = text_replace(arena, stack->name, names[0], names[1]);
    const int place = (int)strcspn(pattern, "$");
    tensor_set_take(restoring->set, stack->name);
    for (int64_t index = 0; index < stack->shape[0]; index++) {
        const char *name =
            arena_format(arena, "%.*s%" PRId64 "%s", place, pattern, index, pattern + place + 1);
        if (!tensor_set_add(restoring->context, restoring->set,
                            indexed_new(arena, name, stack, index))) {
            return false;
        }
    }
    return true;
}

// gpt-oss's gate and up rows alternate, and so do their biases.
static bool interleave_experts(const struct restoring *restoring, const struct stored *gate) {
    struct arena *arena = restoring->context->arena;
    const struct stored *up = sibling(restoring, gate, ".gate_proj.", ".up_proj.");
    if (up == NULL || gate->rank < 2 || !equals(shape_text(arena, gate), shape_text(arena, up))) {
        return true;
    }
    struct stored place = *gate;
    place.name = text_replace(arena, gate->name, ".gate_proj.", ".gate_up_proj.");
    place.shape[1] *= 2;
    tensor_set_take(restoring->set, up->name);
    return tensor_set_replace(
        restoring->context, restoring->set, gate->name,
        interleaved_new(arena, place, gate, up, gate->shape[0] * gate->shape[1]));
}

static bool join_latent_matrices(const struct restoring *restoring, const struct stored *keys) {
    struct arena *arena = restoring->context->arena;
    const struct stored *values = sibling(restoring, keys, ".embed_q.", ".unembed_out.");
    if (values == NULL || keys->rank != 3 || values->rank != 3 ||
        keys->shape[0] != values->shape[0] || keys->shape[1] != values->shape[2]) {
        return true;
    }
    const struct stored place = {
        .name = text_replace(arena, keys->name, ".embed_q.", ".kv_b_proj."),
        .rank = 2,
        .shape = {keys->shape[0] * (keys->shape[2] + values->shape[1]), keys->shape[1]},
    };
    tensor_set_take(restoring->set, values->name);
    return tensor_set_replace(restoring->context, restoring->set, keys->name,
                              interleaved_new(arena, place, flipped_new(arena, keys->name, keys),
                                              values, keys->shape[0]));
}

// The tensor that takes the same name; `stored` itself if it stays as it is.
static const struct stored *restored(const struct restoring *restoring,
                                     const struct stored *stored) {
    struct arena *arena = restoring->context->arena;
    if (is_moved_kernel(stored)) {
        struct stored *kernel = stored_renamed(arena, stored, stored->name);
        kernel->shape[1] = 1;
        kernel->shape[2] = stored->shape[1];
        return kernel;
    }
    // Quantized ones have been transposed back already.
    if (restoring->has_output_rows && stored->rank == 2 && strstr(stored->name, ".c_") != NULL &&
        element_dtype(stored) != NULL) {
        return flipped_new(arena, stored->name, stored);
    }
    const bool has_shifted_norms =
        restoring->has_moved_kernels && starts_with(restoring->model_type, "qwen3_");
    for (size_t row = 0; has_shifted_norms && row < COUNT_OF(shifted_norms); row++) {
        if (ends_with(stored->name, shifted_norms[row])) {
            return shifted_new(arena, stored, -1);
        }
    }
    return stored;
}

static bool restore(const struct restoring *restoring, size_t slot) {
    const struct stored *stored = restoring->set->slots[slot];
    if (ends_with(stored->name, ".embed_q.weight")) {
        return join_latent_matrices(restoring, stored);
    }
    if (equals(restoring->model_type, "gpt_oss")) {
        return strstr(stored->name, ".experts.gate_proj.") == NULL ||
               interleave_experts(restoring, stored);
    }
    const bool is_stack = stored->rank == 3 && stored->shape[0] <= MOST_EXPERTS;
    for (size_t row = 0; is_stack && row < COUNT_OF(expert_names); row++) {
        // Other libraries stack the down matrices too, but beside fused gate and up matrices.
        if (strstr(stored->name, expert_names[row][0]) != NULL &&
            (!ends_with(stored->name, ".experts.down_proj.weight") ||
             sibling(restoring, stored, ".down_proj.", ".gate_up_proj.") == NULL)) {
            return split_experts(restoring, stored, expert_names[row]);
        }
    }
    restoring->set->slots[slot] = restored(restoring, stored);
    return true;
}

bool mlx_restore_layout(struct context *context, const cJSON *config, struct tensor_set *set) {
    const char *model_type = json_get_string(config, "model_type");
    struct restoring restoring = {
        .context = context, .set = set, .model_type = model_type != NULL ? model_type : ""};
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        const struct stored *stored = set->slots[slot];
        if (stored == NULL) {
            continue;
        }
        restoring.has_moved_kernels |= is_moved_kernel(stored);
        restoring.has_output_rows |= equals(model_type, "gpt2") && stored->rank == 2 &&
                                     ends_with(stored->name, ".attn.c_attn.weight") &&
                                     stored->shape[0] > stored->shape[1];
    }
    if (restoring.has_moved_kernels && equals(model_type, "falcon_h1")) {
        return fail(context->error, FAULT_INPUT,
                    "MLX saved this Falcon-H1 with only some of its multipliers folded into the "
                    "weights; convert the checkpoint that it was made from");
    }
    for (size_t slot = 0, count = set->slot_count; slot < count; slot++) {
        const struct stored *stored = set->slots[slot];
        if (stored != NULL && stored_count(stored) > 0 && !restore(&restoring, slot)) {
            return false;
        }
    }
    return true;
}
