// Tables that many families share. A family lists the ones that it needs in `extends`.
#pragma once

#include "convert/families/family.h"

// What every model has: the terms for shapes, wrappers' prefixes, and saved buffers to drop.
extern const struct family model_part;
// A language model's sizes, embedding, final norm and head. Extends `model_part`.
extern const struct family text_part;

// The epsilon of RMS norms.
extern const struct family rms_norm_part;
// The epsilon of layer norms, and a bias for each norm.
extern const struct family layer_norm_part;

// A norm, then separate Q, K, V and output matrices, in layers where `has_attention`.
extern const struct family attention_part;
// A norm for each head of Q and K.
extern const struct family qk_norm_part;
// Rotary positions, scaled in no way, linearly, by YaRN or as `rope_types` allows.
extern const struct family rope_part;
// Layers that see only a window, between others at a fixed period. List it after `decoder_part`.
extern const struct family window_part;

// A norm, then gate, up and down matrices in layers where `has_dense_ffn`.
extern const struct family gated_ffn_part;
// A router and its experts, stored apart or fused, in layers where `has_experts`. List it after
// `gated_ffn_part`, or after a family that has that.
extern const struct family experts_part;
// Experts that see every token, in those same layers.
extern const struct family shared_experts_part;

// The usual decoder: text, RMS norms, attention, rope and a gated SiLU feed-forward network.
extern const struct family decoder_part;
