// Neighbours are rotated, and the norms of queries and keys come after that.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"rms_norm_eps", "1e-5"},
    {"tie_word_embeddings", "true"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size_mlp ?? intermediate_size",
     .required = true},
    {"rope.dimension_count", VALUE_U32, "head_dim"},
    {0},
};

const struct family maincoder_family = {
    .title = "Maincoder",
    .architecture = "maincoder",
    .classes = "MaincoderForCausalLM",
    .model_types = "maincoder",
    .extends = {&decoder_part, &qk_norm_part, &whole_rope_part},
    .defaults = defaults,
    .keys = keys,
};
