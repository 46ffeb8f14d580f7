// The indexer picks blocks of tokens. The releases and transformers name its settings differently.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"head_dim", "128"},
    {"rope_theta", "5e6"},
    {"moe_intermediate_size", "intermediate_size"},
    {"routed_scaling_factor", "2"},
    {"n_shared_experts", "1"},
    {"norm_topk_prob", "true"},
    {"index_n_heads", "sparse.sparse_num_index_heads ?? 4"},
    {"index_head_dim", "sparse.sparse_index_dim ?? 128"},
    {"index_topk", "sparse.sparse_topk_blocks ?? index_topk_blocks ?? 16"},
    {0},
};

static const struct definition terms[] = {
    {"sparse", "sparse_attention_config"},
    {"norm_steps", "add(1)"},
    {"activations", "['swigluoai', 'silu']"},
    {"dense_layers", "mlp_layer_types ? find(mlp_layer_types, 'sparse') ?? num_hidden_layers : "
                     "find(moe_layer_freq, 1) ?? 0"},
    {"has_indexer", "@attention.indexer.types"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "dense_intermediate_size", .required = true},
    {"rope.dimension_count", VALUE_U32,
     "rope_fraction != 1 ? head_size * rope_fraction // 1 : rotary_dim ?? 64"},
    {"attention.indexer.block_size", VALUE_U32,
     "sparse.sparse_block_size ?? index_block_size ?? 128", .required = true},
    {"attention.indexer.local_blocks", VALUE_U32,
     "sparse.sparse_local_block ?? index_local_blocks ?? 1", .required = true},
    {"attention.indexer.types", VALUE_BOOL,
     "each_layer(layer_types ? layer_types[layer] == 'minimax_m3_sparse' : "
     "sparse.sparse_attention_freq[layer] ?? false)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate", "layers.#.mlp.gate_proj", .when = "has_dense_ffn"},
    {"blk.#.ffn_gate", "layers.#.mlp.gate_up_proj", "part(0, 0, ffn_width, ffn_width)",
     "has_dense_ffn"},
    {"blk.#.ffn_up", "layers.#.mlp.up_proj", .when = "has_dense_ffn"},
    {"blk.#.ffn_up", "layers.#.mlp.gate_up_proj", "part(0, 1, ffn_width, ffn_width)",
     "has_dense_ffn"},
    {"blk.#.ffn_gate_shexp", "layers.#.mlp.shared_experts.gate_proj", .when = "has_experts"},
    {"blk.#.ffn_gate_shexp", "layers.#.mlp.shared_experts.gate_up_proj",
     "part(0, 0, shared_width, shared_width)", "has_experts"},
    {"blk.#.ffn_up_shexp", "layers.#.mlp.shared_experts.up_proj", .when = "has_experts"},
    {"blk.#.ffn_up_shexp", "layers.#.mlp.shared_experts.gate_up_proj",
     "part(0, 1, shared_width, shared_width)", "has_experts"},
    {0},
};

static const struct limit limits[] = {
    {"moe_layer_freq",
     "all(each_layer((mlp_layer_types ? mlp_layer_types[layer] == 'sparse' : moe_layer_freq[layer] "
     "?? 1) == has_experts))",
     "llama.cpp expects experts in every layer after the dense ones"},
    {"swiglu_limit", "(swiglu_limit ?? 7) == 7 && (swiglu_alpha ?? 1.702) == 1.702",
     "llama.cpp takes it to be 7, and swiglu_alpha to be 1.702"},
    {"index_n_heads", "index_n_heads == kv_heads",
     "llama.cpp needs one for each key and value head"},
    {0},
};

static const struct drop drops[] = {
    {"patch_merge_mlp.*", .is_tower = true},
    {"mtp.*"},
    {0},
};

static const struct rename renames[] = {
    {".self_attn.index_", ".self_attn.indexer."},
    {0},
};

const struct family minimax_m3_family = {
    .title = "MiniMax M3",
    .architecture = "minimax-m3",
    .classes =
        "MiniMaxM3SparseForCausalLM MiniMaxM3SparseForConditionalGeneration MiniMaxM3VLForCausalLM",
    .model_types = "minimax_m3_vl minimax_m3_vl_text",
    .extends = {&decoder_part, &qk_norm_part, &routing_part, &split_indexer_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .renames = renames,
};
