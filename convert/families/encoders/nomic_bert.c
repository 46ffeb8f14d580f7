// The releases name their settings after GPT-2; transformers names them after BERT.
#include "convert/families/parts/parts.h"

extern const struct family bert_family;

static const struct definition defaults[] = {
    {"hidden_size", "n_embd"},
    {"num_hidden_layers", "n_layer"},
    {"num_attention_heads", "n_head"},
    {"intermediate_size", "n_inner"},
    // Beyond this, the makers' code stretches the positions; the runtime does not.
    {"max_position_embeddings", "min(n_positions, max_trained_positions ?? 2048)"},
    {"layer_norm_eps", "layer_norm_epsilon ?? 1e-12"},
    {"hidden_act", "activation_function"},
    {"rope_theta", "rotary_emb_base ?? 1000"},
    {"partial_rotary_factor", "rotary_emb_fraction"},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['silu', 'swiglu']"},
    {"is_classifier", "false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"position_embd", .when = "false"},
    {"token_embd_norm", "emb_ln", .bias = BIAS_REQUIRED},
    {"blk.#.attn_qkv", "encoder.layers.#.attn.Wqkv", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output", "encoder.layers.#.attn.out_proj", .bias = BIAS_OPTIONAL},
    {"blk.#.attn_output_norm", "encoder.layers.#.norm1", .bias = BIAS_REQUIRED},
    {"blk.#.ffn_gate", "encoder.layers.#.mlp.fc12"},
    {"blk.#.ffn_up", "encoder.layers.#.mlp.fc11"},
    {"blk.#.ffn_down", "encoder.layers.#.mlp.fc2"},
    {"blk.#.layer_output_norm", "encoder.layers.#.norm2", .bias = BIAS_REQUIRED},
    {0},
};

static const struct limit limits[] = {
    {"position_embedding_type", "true"},
    {"causal", "!causal", "llama.cpp always runs this family as an encoder"},
    {"prenorm", "!prenorm", "llama.cpp puts this family's norms after the residuals"},
    {"use_rms_norm", "!use_rms_norm", "llama.cpp always runs this family with layer norms"},
    {"rotary_emb_interleaved", "!rotary_emb_interleaved",
     "llama.cpp rotates the two halves of a head in this family"},
    {"rotary_emb_scale_base", "!rotary_emb_scale_base", "llama.cpp does not damp rotary positions"},
    {0},
};

static const struct rename renames[] = {
    {"^nomic_bert.", ""},
    {0},
};

const struct family nomic_bert_family = {
    .title = "Nomic BERT",
    .architecture = "nomic-bert",
    .classes = "NomicBertModel NomicBertForMaskedLM",
    .model_types = "nomic_bert",
    .extends = {&bert_family, &fused_qkv_part, &rope_part, &whole_rope_part},
    .defaults = defaults,
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
