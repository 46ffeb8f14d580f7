#include <stdlib.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

extern const struct family gemma3_family;

// What `per_layer_config` sets for this layer. Its keys are numbers, with zeros in front.
static struct datum layer_setting(struct scope *scope, const struct arguments *arguments) {
    struct datum layers = scope_setting(scope, "per_layer_config");
    const cJSON *entries = layers.kind == DATUM_OBJECT ? layers.json : NULL;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, entries) {
        if (strtoll(entry->string, NULL, 10) == scope->layer) {
            return datum_json(json_get(entry, arguments->at[0].string));
        }
    }
    return NULL_DATUM;
}

static const struct definition defaults[] = {
    {"vocab_size", "262144"},
    {"num_hidden_layers", "30"},
    {"sliding_window", "512"},
    {"num_kv_shared_layers", "0"},
    {"global_head_dim", "512"},
    {"moe_intermediate_size", "expert_intermediate_size"},
    {0},
};

static const struct definition terms[] = {
    {"norm_steps", "same()"},
    {"query_gain", "1"},
    {"rope_types", "['proportional']"},
    {"runs_fused_experts", "true"},
    {"is_local", "layer < layers - 1 && (layer_types ? layer_types[layer] == 'sliding_attention' : "
                 "(layer + 1) % 6 != 0)"},
    {"own_head_size", "per_layer_config ? layer_setting('head_dim') ?? head_dim : is_local ? "
                      "head_dim : global_head_dim"},
    {"own_kv_heads",
     "(per_layer_config ? layer_setting('num_key_value_heads') : !is_local && attention_k_eq_v ? "
     "num_global_key_value_heads : null) ?? num_key_value_heads"},
    {"global_size", "each_layer(own_head_size)[layers - 1]"},
    {"rotated_pairs", "@attention.key_length * (rope ? rope_fraction : 0.25) // 2"},
    {"key_size",
     "@attention.sliding_window_pattern ? @attention.key_length_swa : @attention.key_length"},
    {"value_size", "key_size"},
    {"shares_cache", "layer >= layers - (@attention.shared_kv_layers ?? 0)"},
    {"has_experts", "experts > 0"},
    {"has_dense_ffn", "true"},
    {"are_experts_apart", "has('layers.#.experts.0.gate_proj')"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32,
     "use_double_wide_mlp ? each_layer(intermediate_size * (layer < layers - num_kv_shared_layers "
     "? 1 : 2)) : intermediate_size",
     .required = true},
    {"attention.head_count_kv", VALUE_U32,
     "all(each_layer(own_kv_heads == num_key_value_heads)) ? num_key_value_heads : "
     "each_layer(own_kv_heads)"},
    {"attention.key_length", VALUE_U32, "global_size"},
    {"attention.value_length", VALUE_U32, "global_size"},
    {"attention.key_length_swa", VALUE_U32, "head_dim", .required = true},
    {"attention.value_length_swa", VALUE_U32, "head_dim", .required = true},
    {"rope.dimension_count", VALUE_U32, "global_size"},
    {"rope.dimension_count_swa", VALUE_U32, "head_dim"},
    {"attention.sliding_window", VALUE_U32, "sliding_window", .required = true},
    {"attention.sliding_window_pattern", VALUE_BOOL, "each_layer(is_local)", .required = true},
    {"attention.shared_kv_layers", VALUE_U32, "num_kv_shared_layers"},
    // Without the key, the runtime would cap at 30.
    {"final_logit_softcapping", VALUE_F32, "final_logit_softcapping ?? 0"},
    {"expert_count", VALUE_U32, "enable_moe_block ? num_experts : null"},
    {"expert_used_count", VALUE_U32, "enable_moe_block ? top_k_experts : null"},
    {"expert_feed_forward_length", VALUE_U32, "enable_moe_block ? moe_intermediate_size : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    // Only the first frequencies rotate: the rest are divided by so much that they stand still.
    {"rope_freqs",
     .steps = "tensor(each(@attention.key_length // 2, index < rotated_pairs ? 1 : 1e30))",
     .shape = "@attention.key_length // 2"},
    {"blk.#.attn_k", "layers.#.self_attn.k_proj",
     .when = "!shares_cache || has('layers.#.self_attn.k_proj')"},
    {"blk.#.attn_k_norm", "layers.#.self_attn.k_norm",
     .when = "!shares_cache || has('layers.#.self_attn.k_norm')"},
    {"blk.#.attn_v", "layers.#.self_attn.v_proj",
     .when =
         "has('layers.#.self_attn.v_proj') || !(shares_cache || (attention_k_eq_v && !is_local))"},
    {"blk.#.layer_output_scale", "layers.#.layer_scalar", .shape = "1", .optional = true},
    {"blk.#.ffn_gate_inp", "layers.#.router.proj", .when = "has_experts"},
    {"blk.#.ffn_gate_inp.scale", "layers.#.router.scale", .when = "has_experts", .shape = "width",
     .bare = true},
    {"blk.#.ffn_gate_up_exps", "layers.#.experts.gate_up_proj",
     .when = "has_experts && !are_experts_apart", .shape = "experts, 2 * expert_width, width"},
    {"blk.#.ffn_gate_exps", "layers.#.experts.$.gate_proj",
     .when = "has_experts && are_experts_apart"},
    {"blk.#.ffn_up_exps", "layers.#.experts.$.up_proj", .when = "has_experts && are_experts_apart"},
    {"blk.#.ffn_down_exps", "layers.#.experts.down_proj", .when = "has_experts"},
    {"blk.#.ffn_down_exps", "layers.#.experts.$.down_proj", .when = "has_experts"},
    {"blk.#.ffn_down_exps.scale", "layers.#.router.per_expert_scale", .when = "has_experts",
     .shape = "experts", .bare = true},
    {"blk.#.pre_ffw_norm_2", "layers.#.pre_feedforward_layernorm_2", .when = "has_experts",
     .shape = "width"},
    {"blk.#.post_ffw_norm_1", "layers.#.post_feedforward_layernorm_1", .when = "has_experts",
     .shape = "width"},
    {"blk.#.post_ffw_norm_2", "layers.#.post_feedforward_layernorm_2", .when = "has_experts",
     .shape = "width"},
    {0},
};

static const struct limit limits[] = {
    {"layer_types", LIFTED},
    {"rope_type", "!rope || (rope_type == 'proportional' && (rope.factor ?? 1) == 1)",
     "Gemma 4's global layers are converted only with unscaled proportional rope"},
    {"use_bidirectional_attention", "use_bidirectional_attention != 'all'",
     "llama.cpp runs Gemma 4's text causally"},
    {0},
};

static const struct function functions[] = {
    {"layer_setting", "s", layer_setting},
    {0},
};

const struct family gemma4_family = {
    .title = "Gemma 4",
    .architecture = "gemma4",
    .classes = "Gemma4ForCausalLM Gemma4ForConditionalGeneration",
    .model_types = "gemma4_text",
    .extends = {&gemma3_family, &per_layer_input_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .functions = functions,
};
