#include "convert/families/projectors/towers.h"

static const struct definition terms[] = {
    {"projector_type", "'idefics3'"},
    {0},
};

static const struct key_rule keys[] = {
    VISION_SIZES(1152, 3072, 12, 16),
    REQUIRED_U32("vision.patch_size", "tower.patch_size ?? 32"),
    {"vision.projector.scale_factor", VALUE_U32, "scale_factor ?? 2"},
    {"vision.preproc_image_size", VALUE_U32, "processor.size.longest_edge ?? @vision.image_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"mm.model.fc", "connector.modality_projection.proj", .shape = "text_width, merged_width"},
    {0},
};

const struct family idefics3_projector_family = {
    .title = "Idefics3 and SmolVLM vision",
    .architecture = "clip",
    .classes = "Idefics3ForConditionalGeneration SmolVLMForConditionalGeneration",
    .extends = {&siglip_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
};
