#include "convert/families/engine/expression.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/projectors/towers.h"

#define MOST_KERNEL_VALUES (1 << 24)

// A patch spans two frames, which are alike in a still image. So the two halves of each row of the
// kernel can be added.
static struct datum sum_of_halves(struct scope *scope, const struct arguments *arguments) {
    const struct lazy_tensor *kernel = arguments->at[0].tensor;
    const int64_t count = shape_count(&kernel->shape, 0, kernel->shape.rank);
    if (kernel->shape.rank != 2 || kernel->shape.size[1] % 2 != 0 || count > MOST_KERNEL_VALUES) {
        return scope_fail(scope, "it is no kernel for two frames of at most %d values",
                          MOST_KERNEL_VALUES);
    }
    const int64_t half = kernel->shape.size[1] / 2;
    const float *frames = lazy_read(scope->context, kernel);
    if (frames == NULL) {
        return scope_fail_to_read(scope);
    }
    float *values = arena_new(scope->context->arena, float, count / 2);
    for (int64_t at = 0; at < count / 2; at++) {
        const float *first = frames + at / half * half + at;
        values[at] = first[0] + first[half];
    }
    return datum_tensor(lazy_of_values(scope->context->arena, values, count / 2));
}

static const struct definition terms[] = {
    {"projector_type", "'muse-glimmer'"},
    {"activation", "tower.hidden_act ?? 'gelu'"},
    {"attention_steps", "rotary(heads)"},
    {"side", "tower.pos_emb_height ?? 32"},
    {"merged_width", "width * pow(@vision.spatial_merge_size ?? 2, 2)"},
    {"rope_base", "tower.rope_parameters.rope_theta"},
    {0},
};

static const struct key_rule keys[] = {
    {"projector_type", VALUE_STRING, "null"},
    {"vision.projector_type", VALUE_STRING, "projector_type"},
    VISION_SIZES(1536, 8960, 50, 16),
    VISION_EPSILON("tower.layer_norm_eps ?? 1e-5"),
    REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 14"),
    {"vision.spatial_merge_size", VALUE_U32, "tower.merge_size ?? 2"},
    REQUIRED_U32("vision.image_size", "side * patch * (tower.merge_size ?? 2)"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd", "vision.patch_embedder.patch_embedding",
     "sum_of_halves(same()) | reshape(width, 3, patch, patch)", .shape = "width, 3, patch, patch",
     .type = "F32"},
    {"v.position_embd", "vision.patch_embedder.position_embedding_table", .shape = "null, width",
     .type = "F32"},
    {"v.pre_ln", "vision.ln_pre", .bias = BIAS_REQUIRED, .shape = "width"},
    {"v.post_ln", "vision.ln_post", .bias = BIAS_REQUIRED, .shape = "width"},
    {"mm.0", "vision_adapter.fc1", .shape = "null, merged_width"},
    {"mm.1", "vision_adapter.fc2", .shape = "null, null"},
    {"mm.2", "vision_projection", .shape = "text_width, null"},
    {0},
};

static const struct limit limits[] = {
    FIXED("activation", "'gelu'"),
    FIXED("rope_base", "10000"),
    FIXED("tower.patch_temporal", "2"),
    {"tower.pos_emb_width", "(tower.pos_emb_width ?? 32) == side",
     "llama.cpp needs a square of positions"},
    {"tower.layer_types",
     "tower.layer_types == null || all(each_layer((tower.layer_types[layer] == 'full_attention') "
     "== (layer % 4 == 3 || layer == layers - 1)))",
     "llama.cpp gives full attention to every fourth layer and the last"},
    {0},
};

static const struct rename renames[] = {
    QWEN_TOWER_NAMES,
    {".attn.", ".self_attn."},
    {0},
};

static const struct function functions[] = {
    {"sum_of_halves", "t", sum_of_halves},
    {0},
};

const struct family muse_glimmer_projector_family = {
    .title = "Muse Glimmer vision",
    .architecture = "clip",
    .classes = "MuseGlimmerForConditionalGeneration",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
    .functions = functions,
};
