// Latent attention of two sizes: local layers see a window, and the others what an indexer picks.
// The latents are scaled up to the width; that is folded into their norms.
#include "convert/families/parts/parts.h"

extern const struct family glm_dsa_family;

static const struct definition defaults[] = {
    {"q_lora_rank", "1024"},
    {"routed_scaling_factor", "1"},
    {"first_k_dense_replace", "1"},
    {"sliding_window", "sliding_window_size ?? 512"},
    {"rope_local_base_freq", "swa_rope_theta"},
    {0},
};

static const struct definition terms[] = {
    {"rope", "rope_parameters.indexed_attention ?? rope_scaling"},

    {"keeps_predictions", "false"},
    {"is_local", "layer_types[layer] == 'sliding_attention'"},
    {"runs_local", "@attention.sliding_window_pattern"},
    {"latent_rank", "runs_local ? @attention.kv_lora_rank_swa : @attention.kv_lora_rank"},
    {"head_key_size", "runs_local ? @attention.key_length_mla_swa : @attention.key_length_mla"},
    {"head_value_size",
     "runs_local ? @attention.value_length_mla_swa : @attention.value_length_mla"},
    // The runtime's indexer rotates the two halves of its rotated values, and this model
    // neighbours.
    {"halved", "join(1, slice(1, 0, rope_size) | split(1, rope_size // 2) | swap(1, 2) | merge(1), "
               "slice(1, rope_size, indexer_size - rope_size)) | merge(0)"},
    {"indexer_query_steps", "split(0, indexer_heads) | halved"},
    {"indexer_key_steps", "split(0, 1) | halved"},
    {"rescales", "apply_mla_qkv_lora_rescale ?? true"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count", VALUE_U32,
     "each_layer(is_local ? swa_num_attention_heads : num_attention_heads)", .required = true},
    {"attention.indexer.types", VALUE_BOOL, "each_layer(!is_local)", .required = true},
    {"attention.kv_lora_rank_swa", VALUE_U32, "swa_kv_lora_rank", .required = true},
    {"attention.key_length_swa", VALUE_U32, "swa_kv_lora_rank + swa_qk_rope_head_dim"},
    {"attention.value_length_swa", VALUE_U32, "swa_kv_lora_rank"},
    {"attention.key_length_mla_swa", VALUE_U32, "swa_qk_nope_head_dim + swa_qk_rope_head_dim",
     .required = true},
    {"attention.value_length_mla_swa", VALUE_U32, "swa_v_head_dim", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q_a_norm", "layers.#.self_attn.q_a_layernorm",
     "rescales ? scale(pow(width / query_rank, 0.5)) : same()", .shape = "query_rank"},
    {"blk.#.attn_kv_a_norm", "layers.#.self_attn.kv_a_layernorm",
     "rescales ? scale(pow(width / latent_rank, 0.5)) : same()", .shape = "latent_rank"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_rope_only_layernorm", .shape = "rope_size"},
    {"blk.#.attn_gate", "layers.#.self_attn.g_proj", .shape = "heads, width"},
    {0},
};

static const struct limit limits[] = {
    {"swa_q_lora_rank",
     "swa_q_lora_rank == q_lora_rank && swa_qk_rope_head_dim == qk_rope_head_dim",
     "llama.cpp needs local layers to have the others' q_lora_rank and qk_rope_head_dim"},
    {"use_dsa", "use_dsa != false", "llama.cpp always runs this family's indexer"},
    {0},
};

static const struct drop drops[] = {
    {"mtp.*"},
    {0},
};

const struct family dots3_family = {
    .title = "dots3-note",
    .architecture = "dots3note",
    .classes = "Dots3NoteForCausalLM Dots3NoteForConditionalGeneration Dots3NoteTextForCausalLM",
    .model_types = "dots3_note dots3_note_text",
    .extends = {&glm_dsa_family, &window_list_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
};
