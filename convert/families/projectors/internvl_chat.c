#include "convert/families/projectors/towers.h"

extern const struct family internvl_projector_family;

static const struct tensor_rule tensors[] = {
    SPLIT_ATTENTION("vision.layers.#.attn.qkv"),
    {0},
};

static const struct drop drops[] = {
    {"tok_embeddings.*"},
    {"output.*"},
    {0},
};

static const struct rename renames[] = {
    QWEN_TOWER_NAMES,
    {".attn.q_norm.", ".self_attn.q_norm."},
    {".attn.k_norm.", ".self_attn.k_norm."},
    {0},
};

const struct family internvl_chat_projector_family = {
    .title = "InternVL vision, in its makers' layout",
    .architecture = "clip",
    .classes = "InternVLChatModel",
    .extends = {&internvl_projector_family},
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
