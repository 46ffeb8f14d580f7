// Muse Glimmer with experts that work in a narrower space. A learned gate blends each sublayer's
// output with its input; the runtime wants the two factors that follow from it.
#include "convert/families/engine/expression.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/parts/parts.h"
#include <math.h>

extern const struct family muse_glimmer_family;

// blend(temperature, whether the factor is the input's)
static struct datum blend(struct scope *scope, const struct arguments *arguments) {
    const struct lazy_tensor *gate = scope->subject.tensor;
    float *factors = lazy_read(scope->context, gate);
    if (factors == NULL) {
        return scope_fail_to_read(scope);
    }
    int64_t count = shape_count(&gate->shape, 0, gate->shape.rank);
    for (int64_t index = 0; index < count; index++) {
        float logit = factors[index] / (float)arguments->at[0].number;
        float of_output = 1 / (1 + expf(-logit));
        float of_input = sqrtf(fmaxf((1 + of_output) / (1 + expf(logit)), 1e-3F));
        factors[index] = datum_is_true(arguments->at[1]) ? of_input : of_output;
    }
    return datum_tensor(lazy_of_values(scope->context->arena, factors, count));
}

static const struct definition defaults[] = {
    {"norm_topk_prob", "true"},
    {0},
};

static const struct definition terms[] = {
    {"expert_input", "@moe_latent_size"},
    {"shared_width", "0"},
    {0},
};

static const struct key_rule keys[] = {
    {"feed_forward_length", VALUE_U32, "intermediate_size"},
    {"rope.freq_base_swa", VALUE_F32, "rope_base", .required = true},
    {"post_norm_epsilon", VALUE_F32, "post_norm_eps ?? 1e-8", .required = true},
    {"moe_latent_size", VALUE_U32, "moe_hidden_size", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.post_attention_norm", .when = "false"},
    {"blk.#.attn_resid_alpha", "layers.#.post_attention_residual_gate.gate",
     "blend(residual_gate_temperature, true)", .shape = "width"},
    {"blk.#.attn_resid_beta", "layers.#.post_attention_residual_gate.gate",
     "blend(residual_gate_temperature, false)", .shape = "width"},
    {"blk.#.ffn_resid_alpha", "layers.#.post_feedforward_residual_gate.gate",
     "blend(residual_gate_temperature, true)", .shape = "width"},
    {"blk.#.ffn_resid_beta", "layers.#.post_feedforward_residual_gate.gate",
     "blend(residual_gate_temperature, false)", .shape = "width"},
    {"blk.#.ffn_gate_inp", "layers.#.mlp.gate", "scale(output_multiplier)"},
    {"blk.#.ffn_latent_down", "layers.#.mlp.pre_expert_proj", .shape = "expert_input, width"},
    {"blk.#.ffn_latent_up", "layers.#.mlp.post_expert_proj", .shape = "width, expert_input"},
    {"blk.#.ffn_pre_exp_norm", "layers.#.mlp.pre_expert_norm", "norm_steps",
     .shape = "expert_input"},
    {"blk.#.ffn_post_exp_norm", "layers.#.mlp.experts.post_expert_norm", "norm_steps",
     .shape = "expert_input"},
    {0},
};

static const struct limit limits[] = {
    {"post_norm_eps", LIFTED},
    {0},
};

static const struct function functions[] = {
    {"blend", "|nn", blend},
    {0},
};

const struct family muse_spark_family = {
    .title = "Muse Spark",
    .architecture = "muse-spark",
    .classes = "MuseSparkForConditionalGeneration",
    .model_types = "muse_spark muse_spark_text",
    .extends = {&muse_glimmer_family, &routing_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .functions = functions,
};
