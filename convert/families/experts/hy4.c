// GLM-5 with sinks, a gate on attention, and residual streams that are scaled but not mixed.
#include "convert/families/parts/parts.h"

extern const struct family glm_dsa_family;

static const struct definition defaults[] = {
    {"routed_scaling_factor", "2.827"},
    {"swiglu_limit", "10"},
    {"hc_magnitude", "2"},
    {0},
};

static const struct definition terms[] = {
    {"mixing_rows", "2 * streams"},
    {"mixing_scales", "2"},
    {"keeps_predictions", "false"},
    {0},
};

static const struct key_rule keys[] = {
    {"hyper_connection.sinkhorn_iterations", VALUE_U32, "null"},
    {"hyper_connection.magnitude", VALUE_F32, "hc_magnitude", .required = true},
    {"swiglu_clamp_exp", VALUE_F32, "swiglu_limit ? each_layer(swiglu_limit) : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"output_hc_fn", "hc_head.hc_head_fn", .shape = "streams, streams * width", .type = "F32"},
    {"output_hc_base", "hc_head.hc_head_base", .shape = "streams"},
    {"output_hc_scale", "hc_head.hc_head_scale", .shape = "1"},
    {"blk.#.attn_sinks", "layers.#.self_attn.learnable_sink_param"},
    {"blk.#.attn_gate", "layers.#.self_attn.linear_gate",
     .shape = "heads * head_value_size, width"},
    {0},
};

static const struct drop drops[] = {
    {"mtp_layers.*"},
    {0},
};

static const struct rename renames[] = {
    {"^hc_pre.", ""},
    {".hc_pre.", "."},
    {".hc_attn_layer.hc_", ".hc_attn_"},
    {".hc_mlp_layer.hc_", ".hc_ffn_"},
    // transformers saves these under the name of the attention's gate.
    {".mlp.linear_gate.", ".mlp.gate_proj."},
    {".shared_experts.linear_gate.", ".shared_experts.gate_proj."},
    {0},
};

const struct family hy4_family = {
    .title = "Hy4",
    .architecture = "hy_v4",
    .classes = "HYV4ForCausalLM",
    .model_types = "hy_v4",
    .extends = {&glm_dsa_family, &hyper_connections_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
    .renames = renames,
};
