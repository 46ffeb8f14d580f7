// Latent attention. The runtime caches one low-rank head, and folds each head's part of kv_b_proj
// into its query and its output; so that matrix is cut in two, and the keys' half is transposed.
#include "convert/families/parts/parts.h"

static const struct definition defaults[] = {
    {"scoring_func", "'softmax'"}, {"routed_scaling_factor", "1"}, {"q_lora_rank", "1536"},
    {"kv_lora_rank", "512"},       {"qk_nope_head_dim", "128"},    {"qk_rope_head_dim", "64"},
    {"v_head_dim", "128"},         {"rope_interleave", "true"},    {0},
};

static const struct definition terms[] = {
    {"runs_fused_experts", "true"},
    // Of this architecture's models, the runtime drafts only for GLM-4.7 Flash.
    {"keeps_predictions", "option('prediction_only')"},
    {"query_rank", "@attention.q_lora_rank ?? 0"},
    {"has_query_rank", "has_attention && query_rank > 0"},
    {"latent_rank", "@attention.kv_lora_rank"},
    // Older files keep kv_b_proj whole, and lack these keys.
    {"is_folded", "@attention.key_length_mla"},
    {"head_key_size", "@attention.key_length_mla ?? key_size"},
    {"head_value_size", "@attention.value_length_mla ?? value_size"},
    {"plain_size", "head_key_size - rope_size"},
    {"query_steps", "rope_interleave ? same() : rotary(heads, rope_size, plain_size)"},
    {"key_steps", "rope_interleave ? same() : rotary(1, rope_size, latent_rank)"},
    {"yarn_runtime_gain", "yarn_gain"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.head_count_kv", VALUE_U32, "1"},
    {"attention.key_length", VALUE_U32, "kv_lora_rank + qk_rope_head_dim"},
    {"attention.value_length", VALUE_U32, "kv_lora_rank"},
    {"attention.key_length_mla", VALUE_U32, "qk_nope_head_dim + qk_rope_head_dim"},
    {"attention.value_length_mla", VALUE_U32, "v_head_dim"},
    {"attention.q_lora_rank", VALUE_U32, "q_lora_rank ?? 0"},
    {"attention.kv_lora_rank", VALUE_U32, "kv_lora_rank", .required = true},
    {"rope.dimension_count", VALUE_U32, "qk_rope_head_dim"},
    {"rope.scaling.yarn_log_multiplier", VALUE_F32, "is_yarn ? 0.1 * rope.mscale_all_dim : null"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_q", "layers.#.self_attn.q_proj", "query_steps", "has_attention && query_rank == 0",
     .shape = "heads * head_key_size, width"},
    {"blk.#.attn_k", .when = "false"},
    {"blk.#.attn_v", .when = "false"},
    {"blk.#.attn_q_a", "layers.#.self_attn.q_a_proj", .when = "has_query_rank",
     .shape = "query_rank, width"},
    {"blk.#.attn_q_a_norm", "layers.#.self_attn.q_a_layernorm", .when = "has_query_rank",
     .shape = "query_rank"},
    {"blk.#.attn_q_b", "layers.#.self_attn.q_b_proj", "query_steps", "has_query_rank",
     .shape = "heads * head_key_size, query_rank"},
    {"blk.#.attn_kv_a_mqa", "layers.#.self_attn.kv_a_proj_with_mqa", "key_steps", "has_attention",
     .shape = "latent_rank + rope_size, width"},
    {"blk.#.attn_kv_a_norm", "layers.#.self_attn.kv_a_layernorm", .when = "has_attention",
     .shape = "latent_rank"},
    {"blk.#.attn_k_b", "layers.#.self_attn.kv_b_proj",
     "split(0, heads) | part(1, 0, plain_size, head_value_size) | transpose()",
     "has_attention && is_folded", .shape = "heads, latent_rank, plain_size"},
    {"blk.#.attn_v_b", "layers.#.self_attn.kv_b_proj",
     "split(0, heads) | part(1, 1, plain_size, head_value_size)", "has_attention && is_folded",
     .shape = "heads, head_value_size, latent_rank"},
    {"blk.#.attn_kv_b", "layers.#.self_attn.kv_b_proj", .when = "has_attention && !is_folded",
     .shape = "heads * (plain_size + head_value_size), latent_rank"},
    {"blk.#.attn_output", "layers.#.self_attn.o_proj", .shape = "width, heads * head_value_size"},
    {0},
};

static const struct limit limits[] = {
    {"rope.mscale_all_dim",
     "!is_yarn || (rope.mscale_all_dim && rope.mscale_all_dim == rope.mscale && "
     "!rope.attention_factor)",
     "llama.cpp's YaRN for this family needs it set, equal to mscale, and with no "
     "attention_factor"},
    {"q_lora_rank",
     "!query_rank || !(layers in [26, 27] || (layers == 48 && vocabulary == 128256))",
     "llama.cpp takes a model of {layers} layers to be a Lite one, which has none"},
    {"n_shared_experts", "n_shared_experts > 0",
     "llama.cpp needs this family to have shared experts"},
    {"topk_method", "topk_method != 'group_limited_greedy' || !(@expert_group_count > 1)",
     "llama.cpp ranks a group by its two best experts, not its best", .may_be_accepted = true},
    {0},
};

const struct family deepseek2_family = {
    .title = "DeepSeek V2",
    .architecture = "deepseek2",
    .classes = "DeepseekV2ForCausalLM",
    .model_types = "deepseek_v2",
    .extends = {&decoder_part, &routing_part, &prediction_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
