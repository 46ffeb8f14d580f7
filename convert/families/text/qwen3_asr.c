#include "convert/families/parts/parts.h"

extern const struct family qwen3_vl_family;

static const struct definition terms[] = {
    // transformers saves none. These leave no pair of values unturned.
    {"usual_sections", "each(3, (rope_size // 2 + 2 - index) // 3)"},
    {0},
};

const struct family qwen3_asr_family = {
    .title = "Qwen3-ASR",
    .architecture = "qwen3vl",
    .classes = "Qwen3ASRForConditionalGeneration",
    .model_types = "qwen3_asr",
    .extends = {&qwen3_vl_family},
    .terms = terms,
};
