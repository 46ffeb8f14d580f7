#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"hidden_size", "4096"},
    {"vision_feature_layer", "-2"},
    {"vision_feature_select_strategy", "'default'"},
    {0},
};

static const struct definition terms[] = {
    {"projector_type", "'mlp'"},
    {"activation", "tower.hidden_act ?? 'quick_gelu'"},
    {"usual_mean", "clip_mean"},
    {"usual_deviation", "clip_deviation"},
    {"side", "@vision.image_size // patch"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.attention.layer_norm_epsilon", VALUE_F32, "tower.layer_norm_eps ?? 1e-5",
     .required = true},
    {"vision.patch_size", VALUE_U32, "tower.patch_size ?? 32", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.class_embd", "vision.embeddings.class_embedding", .shape = "width", .bare = true},
    // The runtime puts the class token last, so its position goes there too.
    {"v.position_embd", "vision.embeddings.position_embedding",
     "join(0, part(0, 1, 1, side * side), part(0, 0, 1, side * side))",
     .shape = "side * side + 1, width", .type = "F32"},
    {"v.pre_ln", "vision.pre_layrnorm", .bias = BIAS_REQUIRED, .shape = "width"},
    {"mm.0", "projector.linear_1", .bias = BIAS_REQUIRED, .shape = "text_width, width"},
    {"mm.2", "projector.linear_2", .bias = BIAS_REQUIRED, .shape = "text_width, text_width"},
    {0},
};

static const struct limit limits[] = {
    {"projector_type", "false",
     "llama.cpp drops an image's first patch and appends the class token, so each patch comes one "
     "place early",
     .may_be_accepted = true},
    {"tower.model_type", "(tower.model_type ?? 'clip_vision_model') == 'clip_vision_model'",
     "only CLIP and Pixtral towers of this class are converted"},
    {"vision_feature_layer", "vision_feature_layer == -2",
     "llama.cpp reads the last layer but one"},
    {"vision_feature_select_strategy", "vision_feature_select_strategy == 'default'",
     "llama.cpp always leaves out the class token"},
    {0},
};

// transformers takes the features before this norm, and the runtime would apply it.
static const struct drop drops[] = {
    {"vision.post_layernorm.*"},
    {0},
};

const struct family llava_projector_family = {
    .title = "LLaVA 1.5 vision",
    .architecture = "clip",
    .classes = "LlavaForConditionalGeneration",
    .model_types = "llava",
    .extends = {&tower_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
