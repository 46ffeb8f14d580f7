// A layer is a mixer, attention or a feed-forward network alone. The runtime tells them apart by
// their key heads and feed-forward widths.
#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

static struct datum character(struct scope *scope, const struct arguments *arguments) {
    const char *string = arguments->at[0].string;
    double place = arguments->at[1].number;
    if (place < 0 || place >= (double)strlen(string)) {
        return NULL_DATUM;
    }
    return datum_string(arena_copy(scope->context->arena, string + (size_t)place, 1));
}

static const struct definition defaults[] = {
    {"num_hidden_layers", "count(pattern)"},
    {"rms_norm_eps", "layer_norm_epsilon ?? 1e-5"},
    {"head_dim", "attention_head_dim ?? 128"},
    {"state_size", "ssm_state_size ?? 128"},
    {0},
};

static const struct definition terms[] = {
    {"pattern", "layers_block_type ?? layer_types ?? hybrid_override_pattern"},
    {"kind", "pattern == hybrid_override_pattern ? character(pattern, layer) : pattern[layer]"},
    {"attends", "kind in ['*', 'attention', 'full_attention']"},
    {"mixes", "kind in ['M', 'mamba', 'linear_attention']"},
    {"feeds_forward", "kind in ['-', 'mlp']"},
    // Nothing is rotated, but adapters made by llama.cpp expect the rows in this order.
    {"permutes_rope", "true"},
    {"has_attention", "kv_heads > 0"},
    {"has_mixer", "!has_attention && !ffn_width"},
    {"has_dense_ffn", "ffn_width > 0 && !experts"},
    {"bias_of_attention_output", BIAS_OPTIONAL},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "each_layer(feeds_forward ? intermediate_size : 0)",
     .required = true},
    {"attention.head_count_kv", VALUE_U32,
     "each_layer(attends ? num_key_value_heads ?? heads : 0)"},
    {"ssm.inner_size", VALUE_U32, "mamba_num_heads * mamba_head_dim", .required = true},
    {"ssm.time_step_rank", VALUE_U32, "mamba_num_heads", .required = true},
    {"ssm.group_count", VALUE_U32, "mamba_n_groups ?? n_groups ?? 8", .required = true},
    // Older runtimes need the first of these, and newer ones the second.
    {"attention.layer_norm_rms_epsilon", VALUE_F32, "rms_norm_eps"},
    {"attention.layer_norm_epsilon", VALUE_F32, "rms_norm_eps"},
    {"vocab_size", VALUE_U32, "vocab_size"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.attn_norm", "layers.#.norm"},
    {"blk.#.ffn_up", "layers.#.mixer.up_proj", .when = "has_dense_ffn", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_down", "layers.#.mixer.down_proj", .when = "has_dense_ffn", .bias = BIAS_OPTIONAL},
    {0},
};

static const struct limit limits[] = {
    {"expand", LIFTED},
    {"pattern",
     "count(pattern) == main_layers && all(each_layer(attends || mixes || feeds_forward))",
     "llama.cpp needs each layer to be Mamba, attention or one kind of feed-forward network"},
    {"mlp_hidden_act", "(mlp_hidden_act ?? 'relu2') == 'relu2'",
     "llama.cpp always runs this family with relu2"},
    {"mamba_hidden_act", "(mamba_hidden_act ?? 'silu') in ['silu', 'swish']",
     "llama.cpp always runs this family's mixers with silu"},
    {0},
};

static const struct rename renames[] = {
    {"^backbone.", ""},
    {"^embeddings.", "embed_tokens."},
    {"^norm_f.", "norm."},
    {".mixer.q_proj.", ".self_attn.q_proj."},
    {".mixer.k_proj.", ".self_attn.k_proj."},
    {".mixer.v_proj.", ".self_attn.v_proj."},
    {".mixer.o_proj.", ".self_attn.o_proj."},
    {0},
};

static const struct function functions[] = {
    {"character", "sw", character},
    {0},
};

const struct family nemotron_h_family = {
    .title = "Nemotron-H",
    .architecture = "nemotron_h",
    .classes = "NemotronHForCausalLM",
    .model_types = "nemotron_h",
    .extends = {&text_part, &rms_norm_part, &attention_part, &mamba2_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
    .functions = functions,
};
