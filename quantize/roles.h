// What a tensor is for, as far as its GGUF name tells.
#pragma once

#include "core/tensors/model.h"

#define HEAD_NAME "output.weight"
#define EMBEDDING_NAME "token_embd.weight"

enum role {
    ROLE_OTHER,
    ROLE_HEAD,
    ROLE_EMBEDDING,
    ROLE_QUERY,
    ROLE_KEY,
    ROLE_VALUE, // also a fused tensor that holds the values
    ROLE_ATTENTION_OUTPUT,
    ROLE_UP,
    ROLE_GATE,
    ROLE_DOWN,
    ROLE_END
};

enum role role_of(const char *name);
// "attention values".
const char *role_description(enum role role);

// N for "blk.N.anything"; otherwise -1.
int64_t layer_of(const char *name);
// One more than the highest layer that a tensor is in.
int64_t layers_in(const struct model *model);

// Why no recipe changes this tensor's type, or NULL if one may.
const char *reason_never_quantized(const struct tensor *tensor);
// Whether it is, more than that, F32 in every family's conversion.
bool is_always_f32(const char *name, int rank);

// Whether this architecture keeps the matrix as floats, though others may quantize its namesake.
bool is_kept_by_architecture(const char *architecture, const char *name);
// Whether every recipe gives the matrix at least 8 bits in this architecture.
bool is_delicate(const char *architecture, const char *name);
// Whether the tensor holds a matrix for each routed expert.
bool is_expert_stack(const char *name);

// The tensor's name, or a word of it such as "attn_v", that `wanted` may be a slip for; or NULL.
const char *nearest_tensor_word(struct arena *arena, const struct model *model, const char *wanted);
