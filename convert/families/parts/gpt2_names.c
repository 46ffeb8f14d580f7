#include "convert/families/parts/parts.h"

static const struct rename renames[] = {
    {"^wte.", "embed_tokens."},
    {"^ln_f.", "norm."},
    {"^h.", "layers."},
    {".ln_1.", ".input_layernorm."},
    {".ln_2.", ".post_attention_layernorm."},
    {".attn.c_proj.", ".self_attn.o_proj."},
    {".mlp.c_proj.", ".mlp.down_proj."},
    {".mlp.c_fc.", ".mlp.up_proj."},
    {0},
};

const struct family gpt2_names_part = {
    .renames = renames,
};
