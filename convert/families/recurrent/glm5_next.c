// The indexer scores pools of neighbouring tokens.
#include "convert/families/parts/parts.h"

extern const struct family glm_dsa_family;

static const struct definition defaults[] = {
    {"q_lora_rank", "1536"},        {"qk_rope_head_dim", "0"},
    {"qk_nope_head_dim", "256"},    {"v_head_dim", "256"},
    {"first_k_dense_replace", "3"}, {"index_kpool", "16"},
    {"linear_lower_bound", "-5"},   {0},
};

static const struct definition terms[] = {
    {"has_streams", "!is_prediction"},
    {0},
};

static const struct key_rule keys[] = {
    {"attention.layer_norm_epsilon", VALUE_F32, "1e-6"},
    {"kda.gate_lower_bound", VALUE_F32,
     "linear_attn_config.gate_lower_bound ?? linear_lower_bound"},
    {"attention.indexer.kpool", VALUE_U32, "index_kpool", .required = true},
    {"attention.indexer.kpool_select_tail", VALUE_BOOL, "index_kpool_always_select_tail ?? true"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.indexer_compressor_gate", "layers.#.self_attn.indexer.index_kpool_compress_gate",
     .when = "has_indexer", .shape = "indexer_size, width", .type = "F32"},
    {"blk.#.indexer_compressor_ape", "layers.#.self_attn.indexer.index_kpool_compress_ape",
     .when = "has_indexer", .shape = "@attention.indexer.kpool, indexer_size", .type = "F32"},
    {0},
};

static const struct limit limits[] = {
    {"qk_rope_head_dim", "qk_rope_head_dim == 0", "llama.cpp runs this family without rope"},
    {"index_kpool", "index_kpool > 1 && index_topk % index_kpool == 0",
     "it must be above 1 and divide index_topk"},
    {"mhc", "mhc != false", "llama.cpp always runs this family with hyper-connections"},
    {0},
};

const struct family glm5_next_family = {
    .title = "GLM-5.3 Flash",
    .architecture = "glm5-next",
    .classes = "Glm5NextForConditionalGeneration",
    .model_types = "glm5_next glm5_next_text",
    .extends = {&glm_dsa_family, &delta_attention_part, &hyper_connections_part,
                &clamped_experts_part, &own_head_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
