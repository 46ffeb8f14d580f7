#include "convert/families/parts/parts.h"

static const struct limit square_limits[] = {
    {"head_dim", "query_rows == width", "llama.cpp needs the heads to add up to hidden_size"},
    {0},
};

const struct family square_attention_part = {.limits = square_limits};

static const struct limit rope_limits[] = {
    {"rope_fraction", "rope_fraction == 1", "llama.cpp rotates the whole of each head"},
    {0},
};

const struct family whole_rope_part = {.limits = rope_limits};
