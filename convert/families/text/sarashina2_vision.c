// The norm at the top of the checkpoint is that of images.
#include "convert/families/parts/parts.h"

extern const struct family llama_family;

static const struct tensor_rule tensors[] = {
    {"output_norm", "final_norm"},
    {0},
};

static const struct drop drops[] = {
    {"norm.*", .is_tower = true},
    {0},
};

static const struct rename renames[] = {
    {"^llm.model.norm.", "final_norm."},
    {"^llm.", ""},
    {0},
};

const struct family sarashina2_vision_family = {
    .title = "Sarashina2 Vision",
    .architecture = "llama",
    .classes = "Sarashina2VisionForCausalLM",
    .model_types = "sarashina2_vision",
    .extends = {&llama_family},
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
