#include "convert/families/parts/parts.h"

extern const struct family mistral4_family;

static const struct key_rule keys[] = {
    {"rope.scaling.yarn_log_multiplier", VALUE_F32, "yarn ? 0.1 : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate_inp", "layers.#.gate", .when = "has_experts"},
    {"blk.#.ffn_gate_exps", "layers.#.experts.$.gate_proj", .when = "has_experts"},
    {"blk.#.ffn_up_exps", "layers.#.experts.$.up_proj", .when = "has_experts"},
    {"blk.#.ffn_down_exps", "layers.#.experts.$.down_proj", .when = "has_experts"},
    {"blk.#.ffn_gate_shexp", "layers.#.shared_experts.gate_proj", .when = "has_shared_experts"},
    {"blk.#.ffn_up_shexp", "layers.#.shared_experts.up_proj", .when = "has_shared_experts"},
    {"blk.#.ffn_down_shexp", "layers.#.shared_experts.down_proj", .when = "has_shared_experts"},
    {0},
};

static const struct limit limits[] = {
    {"rope.mscale_all_dim", LIFTED},
    {"dsa", "!dsa", "sparse attention in this format is not converted"},
    {0},
};

static const struct rename renames[] = {
    {".wq_a.", ".q_a_proj."},
    {".wq_b.", ".q_b_proj."},
    {".q_a_norm.", ".q_a_layernorm."},
    {".wkv_a_with_mqa.", ".kv_a_proj_with_mqa."},
    {".wkv_b.", ".kv_b_proj."},
    {".kv_a_norm.", ".kv_a_layernorm."},
    {0},
};

const struct family mistral4_native_family = {
    .title = "Mistral Large 3 and Mistral 4, own format",
    .architecture = "deepseek2",
    .classes = "params.json",
    .when = "moe && root.kv_lora_rank",
    .extends = {&mistral4_family, &mistral_format_part},
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
