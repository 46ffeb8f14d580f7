#include "convert/families/projectors/clamped.h"
#include "convert/families/projectors/towers.h"

#define LINEAR(name, source, sizes)                                                                \
    CLAMPED("v.blk.#." name, "vision.layers.#." source, sizes, "tower.use_clipped_linears", NULL)

static const struct definition terms[] = {
    {"describes_file", "@vision.projector_type == 'gemma4v' && !@has_audio_encoder"},
    {"activation", "tower.hidden_activation ?? 'gelu_pytorch_tanh'"},
    {"usual_mean", "0"},
    {"usual_deviation", "1"},
    {"pooling", "tower.pooling_kernel_size ?? 3"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? 100"},
    {0},
};

static const struct key_rule keys[] = {
    {"projector_type", VALUE_STRING, "null"},
    {"vision.projector_type", VALUE_STRING, "'gemma4v'", .required = true},
    {"vision.block_count", VALUE_U32, "tower.num_hidden_layers ?? 16", .required = true},
    {"vision.attention.layer_norm_epsilon", VALUE_F32, "tower.rms_norm_eps ?? 1e-6",
     .required = true},
    {"vision.projector.scale_factor", VALUE_U32, "pooling != 3 ? pooling : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    COLOURS_LAST_PATCHES("vision.patch_embedder.input_proj"),
    {"v.position_embd", "vision.patch_embedder.position_embedding_table", .shape = "2, null, width",
     .type = "F32"},
    {"v.blk.#.ln1", "vision.layers.#.input_layernorm", .shape = "width"},
    LINEAR("attn_q", "self_attn.q_proj", "width, width"),
    LINEAR("attn_k", "self_attn.k_proj", "width, width"),
    LINEAR("attn_v", "self_attn.v_proj", "width, width"),
    LINEAR("attn_out", "self_attn.o_proj", "width, width"),
    {"v.blk.#.attn_q_norm", "vision.layers.#.self_attn.q_norm"},
    {"v.blk.#.attn_k_norm", "vision.layers.#.self_attn.k_norm"},
    {"v.blk.#.attn_post_norm", "vision.layers.#.post_attention_layernorm", .shape = "width"},
    {"v.blk.#.ln2", "vision.layers.#.pre_feedforward_layernorm", .shape = "width"},
    LINEAR("ffn_gate", "mlp.gate_proj", "ffn_width, width"),
    LINEAR("ffn_up", "mlp.up_proj", "ffn_width, width"),
    LINEAR("ffn_down", "mlp.down_proj", "width, ffn_width"),
    {"v.blk.#.ffn_post_norm", "vision.layers.#.post_feedforward_layernorm", .shape = "width"},
    {"v.blk.#.out_scale", "vision.layers.#.layer_scalar", .shape = "1", .optional = true},
    {"v.std_bias", "vision.std_bias", .when = "tower.standardize", .shape = "width", .bare = true},
    {"v.std_scale", "vision.std_scale", .when = "tower.standardize", .shape = "width",
     .bare = true},
    {"mm.input_projection", "embed_vision.embedding_projection", .shape = "text_width, width"},
    {0},
};

static const struct limit limits[] = {
    {"rope_base", "rope_base == 100", "llama.cpp always runs this tower with 100"},
    {"tower.head_dim", "(tower.head_dim ?? 64) == key_size",
     "llama.cpp needs the heads to add up to the tower's width"},
    {0},
};

static const struct rename renames[] = {
    {".linear.", "."},
    {0},
};

const struct family gemma4_projector_family = {
    .title = "Gemma 4 vision",
    .architecture = "clip",
    .classes = "Gemma4ForConditionalGeneration",
    .model_types = "gemma4",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
