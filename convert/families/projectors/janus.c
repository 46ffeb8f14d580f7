#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'janus_pro'"},
    {"activation", "tower.hidden_act ?? 'gelu'"},
    {0},
};

static const struct key_rule keys[] = {
VISION_SIZES(1024, width * (tower.mlp_ratio ?? 4), 24, 16),
REQUIRED_U32("vision.image_size", "tower.image_size ?? 384"),
{0},
};

static const struct tensor_rule tensors[] = {
    {"mm.0", "aligner.fc1", .bias = BIAS_REQUIRED, .shape = "text_width, width"},
    {"mm.1", "aligner.hidden_layers.0", .bias = BIAS_REQUIRED, .shape = "text_width, text_width"},
    {0},
};

static const struct drop drops[] = {
    // What draws images.
    {"vqmodel.*"},
    {"generation_*"},
    {0},
};

static const struct rename renames[] = {
    {".projection_layer.", ".out_proj."},
    {0},
};

const struct family janus_projector_family = {
    .title = "Janus-Pro vision",
    .architecture = "clip",
    .classes = "JanusForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
