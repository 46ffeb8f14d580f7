// Tables that many families share. A family lists the ones that it needs in `extends`.
#pragma once

#include "convert/families/family.h"

// What every model has: the terms for shapes, wrappers' prefixes, and saved buffers to drop.
extern const struct family model_part;
// A language model's sizes, embedding, final norm and head. Extends `model_part`.
extern const struct family text_part;
// The runtime needs a head of its own, so a tied one is a copy of the embedding.
extern const struct family own_head_part;
// The runtime always uses the embedding as the head.
extern const struct family tied_head_part;
// A sentence-transformers model's pooling and dense modules. `text_part` extends it.
extern const struct family pooling_part;
// The labels and pooling of a head that scores whole texts, if `is_classifier`.
extern const struct family classifier_part;
// A model that fills in masked tokens, and sees the whole text.
extern const struct family diffusion_part;
// A draft model of its own. List it last.
extern const struct family draft_part;
// The speech that Qwen's Omni models make, which is left out.
extern const struct family talker_part;
// Multi-token prediction layers after the main ones, as DeepSeek V3 stores them.
extern const struct family prediction_part;
// The same as Qwen stores its one.
extern const struct family qwen_prediction_part;

// The epsilon of RMS norms.
extern const struct family rms_norm_part;
// The epsilon of layer norms, and a bias for each norm.
extern const struct family layer_norm_part;
// Norms after attention and the feed-forward network, in place of those before them.
extern const struct family post_norms_part;
// Norms both before and after each of the two, with Gemma's names.
extern const struct family sandwich_norms_part;

// A norm, then separate Q, K, V and output matrices, in layers where `has_attention`.
extern const struct family attention_part;
// A norm for each head of Q and K.
extern const struct family qk_norm_part;
// No separate Q, K and V. List it after the base that has them.
extern const struct family fused_qkv_part;
// The same, and the steps that take apart a source which holds them head by head.
extern const struct family grouped_qkv_part;
// Separate Q, K and V, from a source that holds them one after another as qkv_proj.
extern const struct family packed_qkv_part;
// The runtime needs the heads to add up to the model's width.
extern const struct family square_attention_part;
// The runtime rotates the whole of each head.
extern const struct family whole_rope_part;
// Rotary positions, scaled in no way, linearly, by YaRN or as `rope_types` allows.
extern const struct family rope_part;
// Rotary positions in sections for time, height and width. List it after `rope_part`.
extern const struct family multi_rope_part;
// Layers that see only a window, between others at a fixed period. List it after `decoder_part`.
extern const struct family window_part;
// The same where the runtime reads a list of the local layers, which may then come in any order.
extern const struct family window_list_part;

// A norm, then gate, up and down matrices in layers where `has_dense_ffn`.
extern const struct family gated_ffn_part;
// The same without a gate, and with GELU. List it after `decoder_part`.
extern const struct family plain_ffn_part;
// A router and its experts, stored apart or fused, in layers where `has_experts`. List it after
// `gated_ffn_part`, or after a family that has that.
extern const struct family experts_part;
// Experts that see every token, in those same layers.
extern const struct family shared_experts_part;
// DeepSeek's routing: dense layers first, shared experts, groups, and scaled and biased scores.
extern const struct family routing_part;
// A limit on the gate and up values of every layer's experts.
extern const struct family clamped_experts_part;
// The keys that every indexer has.
extern const struct family indexer_sizes_part;
// The tensors and keys that pick tokens for sparse latent attention. List it after DeepSeek.
extern const struct family indexer_part;
// An indexer with a small head of its own for queries, and one for keys.
extern const struct family split_indexer_part;
// Several residual streams, which each sublayer reads and mixes as DeepSeek V4 does.
extern const struct family hyper_connections_part;
// The functions that make the keys of DeepSeek's n-gram hash.
extern const struct family engram_hash_part;
// Gemma's second embedding, a slice of which enters each layer.
extern const struct family per_layer_input_part;
// GPT-2's names for the tensors of the usual decoder.
extern const struct family gpt2_names_part;
// The names and settings of --mistral-format. List it last.
extern const struct family mistral_format_part;

// Mamba's mixer, in layers where `has_mixer`.
extern const struct family mamba_part;
// Mamba-2's, which has heads and groups. Extends `mamba_part`.
extern const struct family mamba2_part;
// Qwen's decoder with a gated delta net in most layers, but for the nets' outer matrices.
extern const struct family delta_net_part;
// Kimi's delta attention in most layers, and latent attention without rope in the others. List it
// after DeepSeek.
extern const struct family delta_attention_part;

// A projector's vision tower, with SigLIP's names and defaults. Extends `model_part`.
extern const struct family tower_part;

// The usual decoder: text, RMS norms, attention, rope and a gated SiLU feed-forward network.
extern const struct family decoder_part;
// The same with layer norms.
extern const struct family layer_norm_decoder_part;
