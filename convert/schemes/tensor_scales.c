#include "convert/schemes/tensor_scales.h"

#include <string.h>

#include "convert/containers/rearranged.h"
#include "convert/schemes/packed_tensor.h"
#include "convert/schemes/scale_support.h"
#include "core/stream/gather.h"
#include "quantize/roles.h"

struct separation {
    struct context *context;
    struct model *model;
    size_t count;
    bool needs_1_0;
};

static const struct packed *packed_in(const struct view *view) {
    return view->stored == NULL ? NULL : packed_of(view->stored);
}

// The one factor of all values in the view, or 0 if they have none.
static float factor_of(const struct view *view) {
    const struct packed *packed = packed_in(view);
    if (packed == NULL || packed->companions.fp8_scales == NULL) {
        return packed != NULL && packed->table == e2m1_values ? packed->factor : 0;
    }
    const int64_t matrix_values = packed->matrix_rows * packed->columns;
    const int64_t matrix = view->offset / matrix_values;
    const bool is_in_one = (view->offset + view_reach(view) - 1) / matrix_values == matrix;
    return is_in_one ? packed->companions.fp8_scales[matrix] : 0;
}

// One for each matrix of the tensor; NULL if any has none, or several.
static float *find_factors(struct arena *arena, const struct tensor *tensor) {
    float *factors = arena_new(arena, float, tensor->shape[2]);
    for (int64_t matrix = 0; matrix < tensor->shape[2]; matrix++) {
        struct part_walk walk;
        part_walk_start(&walk, tensor, matrix * tensor->shape[1], tensor->shape[1]);
        for (const struct view *part; (part = part_walk_next(&walk)) != NULL;) {
            const float factor = factor_of(part);
            if (factor == 0 || (factors[matrix] != 0 && factor != factors[matrix])) {
                return NULL;
            }
            factors[matrix] = factor;
        }
    }
    return factors;
}

static const struct stored *without_factor(struct context *context, const struct stored *stored) {
    struct packed packed = *packed_of(stored);
    if (packed.elements == NULL) {
        packed.factor = 1;
        return packed_new(context, *stored, packed);
    }
    struct stored *codes = arena_copy(context->arena, stored, sizeof *stored);
    codes->type = type_of(TYPE_F8_E4M3);
    codes->encoding = &plain_encoding;
    codes->details = NULL;
    return codes;
}

static bool remove_factors(struct context *context, struct tensor *tensor) {
    const struct piece *old = tensor->pieces;
    struct piece *pieces = arena_copy(context->arena, old, tensor->piece_count * sizeof *old);
    for (size_t index = 0; index < tensor->piece_count; index++) {
        const struct stored *stored = old[index].view.stored;
        pieces[index].view.stored = index > 0 && stored == old[index - 1].view.stored
                                        ? pieces[index - 1].view.stored
                                        : without_factor(context, stored);
        if (pieces[index].view.stored == NULL) {
            return false;
        }
    }
    tensor->pieces = pieces;
    tensor_index_pieces(context->arena, tensor);
    tensor->type = tensor_exact_type(tensor);
    return true;
}

static bool add_numbers(struct context *context, struct model *model, const char *name,
                        const float *numbers, int64_t count) {
    struct piece *piece = arena_new(context->arena, struct piece, 1);
    piece->view = view_of_values(context->arena, numbers, count);
    const struct tensor tensor = {
        .name = name,
        .rank = 1,
        .shape = {count, 1, 1, 1},
        .type = type_of(TYPE_F32),
        .keeps_type = true,
        .pieces = piece,
        .piece_count = 1,
    };
    return model_add_tensor(context, model, tensor);
}

// Some models have scales of their own, such as Gemma 4's for each expert.
static bool can_be_multiplied(const struct tensor *scale, int64_t count) {
    return tensor_count(scale) == count && scale->piece_count == 1 &&
           scale->pieces[0].adjustment.kind == ADJUST_NONE;
}

static void multiply_scales(struct arena *arena, struct tensor *scale, const float *factors) {
    struct piece *pieces = arena_new(arena, struct piece, scale->shape[0]);
    for (int64_t index = 0; index < scale->shape[0]; index++) {
        pieces[index].view = view_slice(view_simplify(scale->pieces[0].view), 0, index, 1);
        pieces[index].adjustment = (struct adjustment){ADJUST_LINEAR, factors[index], 0};
    }
    scale->pieces = pieces;
    scale->piece_count = (size_t)scale->shape[0];
}

// Leaves the tensor as it is if it cannot be repacked.
static bool separate(struct separation *separation, size_t index) {
    struct context *context = separation->context;
    struct model *model = separation->model;
    struct tensor bare = model->tensors[index];
    if (packed_in(&bare.pieces[0].view) == NULL || bare.type->kind == KIND_QUANTIZED ||
        bare.keeps_type || bare.shape[3] > 1) {
        return true;
    }
    const enum scale_support support = scale_support_of(context->arena, model, &bare);
    const float *factors =
        support == SCALE_UNSUPPORTED ? NULL : find_factors(context->arena, &bare);
    const char *name = text_replace(context->arena, bare.name, ".weight", ".scale");
    const struct tensor *own = model_tensor(model, name);
    if (factors == NULL || (own != NULL && !can_be_multiplied(own, bare.shape[2]))) {
        return true;
    }
    if (!remove_factors(context, &bare)) {
        return false;
    }
    if (bare.type->kind != KIND_QUANTIZED) {
        return true;
    }
    model->tensors[index] = bare;
    separation->count++;
    separation->needs_1_0 |= support == SCALE_SINCE_1_0 || bare.type->id == TYPE_F8_E4M3;
    if (own != NULL) {
        multiply_scales(context->arena, &model->tensors[own - model->tensors], factors);
        return true;
    }
    return add_numbers(context, model, name, factors, bare.shape[2]);
}

// llama.cpp uses these for a cache of F8_E4M3. b9222 refuses a file that has any, so one of 1
// stands in where the checkpoint has none.
static bool add_cache_scales(struct context *context, struct model *model,
                             const struct tensor *originals, size_t count) {
    const size_t count_before = model->tensor_count;
    for (const struct tensor *tensor = originals; tensor < originals + count; tensor++) {
        const struct packed *packed = packed_in(&tensor->pieces[0].view);
        const bool is_key = ends_with(tensor->name, ".attn_k.weight");
        if (packed == NULL || packed->companions.cache_scale == 0 ||
            !(is_key || ends_with(tensor->name, ".attn_v.weight")) ||
            !layer_takes_cache_scales(model, layer_of(tensor->name))) {
            continue;
        }
        const char *name =
            text_replace(context->arena, tensor->name, "weight", is_key ? "k_scale" : "v_scale");
        if (!add_numbers(context, model, name, &packed->companions.cache_scale, 1)) {
            return false;
        }
    }
    static const float one = 1;
    return model->tensor_count > count_before ||
           add_numbers(context, model, "blk.0.attn_k.k_scale", &one, 1);
}

// Whether NVFP4 weights of this name were made to run on activations of 4 bits.
static bool allows_4_bit_inputs(struct arena *arena, const struct companions *companions,
                                const char *name) {
    // ModelOpt names the algorithm for the model, or for the nearest module around the weights.
    const cJSON *modules = json_get(companions->settings, "quantized_layers");
    const cJSON *nearest = NULL;
    char *path = arena_string(arena, name);
    for (char *dot = strrchr(path, '.'); nearest == NULL && dot != NULL; dot = strrchr(path, '.')) {
        *dot = '\0';
        nearest = json_get(modules, path);
    }
    const char *algorithm =
        json_get_string(nearest != NULL ? nearest : companions->settings, "quant_algo");
    return companions->has_input_scale && !equals(algorithm, "W4A16_NVFP4");
}

// Some GPUs round the inputs of NVFP4 matrices to 4 bits, unless these keys forbid it.
static void list_wide_inputs(struct arena *arena, struct model *model) {
    struct text *names = NULL;
    size_t count = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        const struct view *view = &tensor->pieces[0].view;
        if (tensor->type->id == TYPE_NVFP4 && packed_in(view) != NULL &&
            !allows_4_bit_inputs(arena, &packed_in(view)->companions, view->stored->name)) {
            *arena_push(arena, names, count) = text_of(tensor->name);
        }
    }
    if (count > 0) {
        metadata_set_array(arena, &model->metadata, "general.tensor_extra.name", VALUE_STRING,
                           names, count);
        metadata_set_array(arena, &model->metadata, "general.tensor_extra.prec_a4", VALUE_BOOL,
                           arena_new(arena, bool, count), count);
    }
}

bool tensor_scales_separate(struct context *context, struct model *model) {
    struct separation separation = {context, model, 0, false};
    const size_t count = model->tensor_count;
    if (count == 0) {
        return true;
    }
    const struct tensor *originals =
        arena_copy(context->arena, model->tensors, count * sizeof *originals);
    size_t head = count;
    for (size_t index = 0; index < count; index++) {
        if (equals(originals[index].name, HEAD_NAME)) {
            head = index;
        } else if (!separate(&separation, index)) {
            return false;
        }
    }
    // The head alone is not worth a file that b9222 cannot load.
    if (separation.needs_1_0 && ((head < count && !separate(&separation, head)) ||
                                 !add_cache_scales(context, model, originals, count))) {
        return false;
    }
    list_wide_inputs(context->arena, model);
    if (separation.count > 0) {
        note(context->listener, NOTE_NOTICE,
             "repacking %zu tensors with no loss, each with its factor in a .scale tensor%s",
             separation.count,
             separation.needs_1_0
                 ? "; the file needs llama.cpp 1.0, which --outtype bf16 or q8_0 would not"
                 : "");
    }
    return true;
}

void fp8_tensors_to_q8(struct model *model) {
    const struct type *type = type_of(TYPE_Q8_0);
    for (size_t index = 0; index < model->tensor_count; index++) {
        struct tensor *tensor = &model->tensors[index];
        const struct stored *stored = tensor->pieces[0].view.stored;
        const struct packed *packed = packed_in(&tensor->pieces[0].view);
        const struct stored *elements = packed != NULL ? packed->elements : stored;
        const struct dtype *dtype = elements == NULL ? NULL : element_dtype(elements);
        if (dtype != NULL && dtype->kind == DTYPE_IS_FP8 && !tensor->keeps_type &&
            tensor->shape[0] % type->block_values == 0 && reason_never_quantized(tensor) == NULL) {
            tensor->type = type;
            tensor->keeps_type = true;
        }
    }
}
