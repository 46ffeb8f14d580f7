#include "convert/families/parts/parts.h"

#define MIXED .when = "has_streams"

static const struct definition defaults[] = {
    {"hc_mult", "4"},
    {"hc_sinkhorn_iters", "20"},
    {"hc_eps", "1e-6"},
    {0},
};

static const struct definition terms[] = {
    {"has_streams", "true"},
    {"mixing_scales", "3"},
    {"mixing_rows", "(2 + streams) * streams"},
    {0},
};

static const struct key_rule keys[] = {
    {"hyper_connection.count", VALUE_U32, "hc_mult", .required = true},
    {"hyper_connection.sinkhorn_iterations", VALUE_U32, "hc_sinkhorn_iters", .required = true},
    {"hyper_connection.epsilon", VALUE_F32, "hc_eps", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.hc_attn_fn", "layers.#.hc_attn_fn|layers.#.attn_hc.fn", MIXED,
     .shape = "mixing_rows, streams * width", .type = "F32"},
    {"blk.#.hc_attn_base", "layers.#.hc_attn_base|layers.#.attn_hc.base", MIXED,
     .shape = "mixing_rows"},
    {"blk.#.hc_attn_scale", "layers.#.hc_attn_scale|layers.#.attn_hc.scale", MIXED,
     .shape = "mixing_scales"},
    {"blk.#.hc_ffn_fn", "layers.#.hc_ffn_fn|layers.#.ffn_hc.fn", MIXED,
     .shape = "mixing_rows, streams * width", .type = "F32"},
    {"blk.#.hc_ffn_base", "layers.#.hc_ffn_base|layers.#.ffn_hc.base", MIXED,
     .shape = "mixing_rows"},
    {"blk.#.hc_ffn_scale", "layers.#.hc_ffn_scale|layers.#.ffn_hc.scale", MIXED,
     .shape = "mixing_scales"},
    {0},
};

static const struct limit limits[] = {
    {"hc_mult", "hc_mult == 4", "llama.cpp runs exactly 4 streams"},
    {0},
};

const struct family hyper_connections_part = {
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
