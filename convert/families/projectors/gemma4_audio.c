#include <math.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/projectors/clamped.h"
#include "convert/families/projectors/towers.h"

extern const struct family gemma4_projector_family;

#define LAYER(name, source)                                                                        \
    "a.blk.#." name, "audio_tower.layers.#." source, .layers = "@audio.block_count"
#define NORM(name, source)                                                                         \
    { LAYER(name, source), .shape = "audio_width" }
#define LINEAR(name, source, sizes)                                                                \
    CLAMPED("a.blk.#." name, "audio_tower.layers.#." source, sizes,                                \
            "audio_config.use_clipped_linears != false", "@audio.block_count")
#define SAMPLER "audio_tower.subsample_conv_projection."

static struct datum softplus(struct scope *scope, const struct arguments *arguments) {
    struct datum list = arguments->at[0];
    float *values = arena_new(scope->context->arena, float, list.count);
    for (size_t index = 0; index < list.count; index++) {
        double value = datum_item(list, (int64_t)index).number;
        values[index] = (float)(fmax(value, 0) + log1p(exp(-fabs(value))));
    }
    return datum_tensor(lazy_of_values(scope->context->arena, values, (int64_t)list.count));
}

static const struct definition terms[] = {
    {"describes_file", "@vision.projector_type == 'gemma4v' && @audio.projector_type == 'gemma4a'"},
    {"audio_width", "@audio.embedding_length"},
    {"audio_ffn_width", "@audio.feed_forward_length"},
    {0},
};

static const struct key_rule keys[] = {
    {"has_audio_encoder", VALUE_BOOL, "true", .required = true},
    {"audio.projector_type", VALUE_STRING, "'gemma4a'", .required = true},
    {"audio.embedding_length", VALUE_U32, "audio_config.hidden_size ?? 1024", .required = true},
    {"audio.feed_forward_length", VALUE_U32, "4 * audio_width", .required = true},
    {"audio.block_count", VALUE_U32, "audio_config.num_hidden_layers ?? 12", .required = true},
    {"audio.attention.head_count", VALUE_U32, "audio_config.num_attention_heads ?? 8",
     .required = true},
    {"audio.attention.layer_norm_epsilon", VALUE_F32, "audio_config.rms_norm_eps ?? 1e-6",
     .required = true},
    {"audio.projection_dim", VALUE_U32, "text_width", .required = true},
    {"audio.num_mel_bins", VALUE_U32, "audio_config.input_feat_size ?? 128", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"a.conv1d.0", SAMPLER "layer0.conv", .shape = "null, 1, 3, 3", .type = "F32"},
    {"a.conv1d.0.norm", SAMPLER "layer0.norm", .shape = "null"},
    {"a.conv1d.1", SAMPLER "layer1.conv", .shape = "null, null, 3, 3", .type = "F32"},
    {"a.conv1d.1.norm", SAMPLER "layer1.norm", .shape = "null"},
    {"a.input_projection", SAMPLER "input_proj_linear", .shape = "audio_width, null",
     .type = "F32"},
    NORM("ffn_norm", "feed_forward1.pre_layer_norm"),
    LINEAR("ffn_up", "feed_forward1.ffw_layer_1", "audio_ffn_width, audio_width"),
    LINEAR("ffn_down", "feed_forward1.ffw_layer_2", "audio_width, audio_ffn_width"),
    NORM("ffn_post_norm", "feed_forward1.post_layer_norm"),
    NORM("attn_pre_norm", "norm_pre_attn"),
    LINEAR("attn_q", "self_attn.q_proj", "audio_width, audio_width"),
    LINEAR("attn_k", "self_attn.k_proj", "audio_width, audio_width"),
    LINEAR("attn_v", "self_attn.v_proj", "audio_width, audio_width"),
    LINEAR("attn_out", "self_attn.post", "audio_width, audio_width"),
    {LAYER("attn_k_rel", "self_attn.relative_k_proj"), .shape = "audio_width, audio_width"},
    {LAYER("per_dim_scale", "self_attn.per_dim_scale"), .steps = "softplus(values())",
     .shape = "audio_width // @audio.attention.head_count"},
    NORM("attn_post_norm", "norm_post_attn"),
    NORM("conv_norm", "lconv1d.pre_layer_norm"),
    LINEAR("conv_pw1", "lconv1d.linear_start", "2 * audio_width, audio_width"),
    {LAYER("conv_dw", "lconv1d.depthwise_conv1d"), .steps = "squeeze()", .shape = "audio_width, 5",
     .type = "F32"},
    NORM("norm_conv", "lconv1d.conv_norm"),
    LINEAR("conv_pw2", "lconv1d.linear_end", "audio_width, audio_width"),
    NORM("ffn_norm_1", "feed_forward2.pre_layer_norm"),
    LINEAR("ffn_up_1", "feed_forward2.ffw_layer_1", "audio_ffn_width, audio_width"),
    LINEAR("ffn_down_1", "feed_forward2.ffw_layer_2", "audio_width, audio_ffn_width"),
    NORM("ffn_post_norm_1", "feed_forward2.post_layer_norm"),
    NORM("ln2", "norm_out"),
    {"a.pre_encode.out", "audio_tower.output_proj", .bias = BIAS_REQUIRED,
     .shape = "null, audio_width"},
    {"mm.a.input_projection", "embed_audio.embedding_projection", .shape = "text_width, null"},
    {0},
};

static const struct limit limits[] = {
    FIXED("audio_config.attention_chunk_size", "12"),
    FIXED("audio_config.attention_context_left", "13"),
    FIXED("audio_config.attention_context_right", "0"),
    FIXED("audio_config.attention_logit_cap", "50"),
    FIXED("audio_config.residual_weight", "0.5"),
    FIXED("audio_config.hidden_act", "'silu'"),
    {0},
};

static const struct function functions[] = {
    {"softplus", "l", softplus},
    {0},
};

const struct family gemma4_audio_projector_family = {
    .title = "Gemma 4 vision and audio",
    .architecture = "clip",
    .classes = "Gemma4ForConditionalGeneration",
    .model_types = "gemma4",
    .when = "audio_config",
    .extends = {&gemma4_projector_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .functions = functions,
};
