#include "convert/families/parts/parts.h"

extern const struct family qwen2_family;

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {0},
};

static const struct limit limits[] = {
    {"head_dim", LIFTED},
    {0},
};

const struct family qwen3_family = {
    .title = "Qwen3",
    .architecture = "qwen3",
    .classes = "Qwen3ForCausalLM Qwen3Model StepVLForConditionalGeneration "
               "LlavaOnevision2ForConditionalGeneration",
    .model_types = "qwen3",
    .extends = {&qwen2_family, &qk_norm_part},
    .defaults = defaults,
    .limits = limits,
};
