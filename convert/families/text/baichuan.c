#include "convert/families/parts/parts.h"

extern const struct family xverse_family;

static const struct limit limits[] = {
    {"num_hidden_layers", "layers in [32, 40]",
     "llama.cpp knows only the model of 32 layers, with rope, and that of 40, with ALiBi"},
    {"vocab_size", "vocab_size != 125696",
     "this is Baichuan 2, and llama.cpp does not normalize the rows of its head",
     .may_be_accepted = true},
    {0},
};

static const struct rename renames[] = {
    {".W_pack.", ".qkv_proj."},
    {0},
};

const struct family baichuan_family = {
    .title = "Baichuan",
    .architecture = "baichuan",
    .classes = "BaichuanForCausalLM BaiChuanForCausalLM",
    .model_types = "baichuan",
    .extends = {&xverse_family, &packed_qkv_part},
    .limits = limits,
    .renames = renames,
};
