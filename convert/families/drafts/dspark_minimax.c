#include "convert/families/parts/parts.h"

extern const struct family dspark_family;

static const struct definition terms[] = {
    {"norm_steps", "add(1)"},
    {"activations", "['swigluoai']"},
    {"is_windowed", "sliding_window"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "dspark_ffn_hidden_size", .required = true},
    {"hidden_activation", VALUE_STRING, "hidden_act"},
    {0},
};

static const struct rename renames[] = {
    {"^dspark.", ""},
    {".decoder_layer.", "."},
    {"^final_norm.", "norm."},
    {0},
};

const struct family dspark_minimax_family = {
    .title = "MiniMax M3's DSpark",
    .architecture = "dflash",
    .classes = "DSparkMiniMaxDraftModel",
    .extends = {&dspark_family},
    .terms = terms,
    .keys = keys,
    .renames = renames,
};
