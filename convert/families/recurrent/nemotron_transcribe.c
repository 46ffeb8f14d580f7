#include "convert/families/parts/parts.h"

extern const struct family nemotron_h_moe_family;

static const struct definition terms[] = {
    {"keeps_predictions", "false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_up_exps", "layers.#.mlp.experts.gate_and_up_projs", "transpose()", "has_experts"},
    {"blk.#.ffn_down_exps", "layers.#.mlp.experts.down_projs", "transpose()", "has_experts"},
    {0},
};

static const struct drop drops[] = {
    {"perception.*", .is_tower = true},
    {"ctc_timestamp.*", .is_tower = true},
    {"mtp.*"},
    {0},
};

static const struct rename renames[] = {
    {"^llm.", ""},
    {"._fp32_params.", "."},
    {0},
};

const struct family nemotron_transcribe_family = {
    .title = "Nemotron 3.5 Transcribe",
    .architecture = "nemotron_h_moe",
    .classes = "Nemotron3_5TranscribeForConditionalGeneration",
    .model_types = "nemotron3_5_transcribe",
    .extends = {&nemotron_h_moe_family},
    .terms = terms,
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
