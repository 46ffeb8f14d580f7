// The numbers are rounded means over SmolLM2-135M and 360M, GPT-2 and Granite 3.1 1B-A400M. Each
// tensor's term was measured from its real quantization error and the gradients of sampled tokens'
// log-probabilities. Those models have no latent attention, state-space layers or shared experts,
// whose rows are set by analogy.
#include "quantize/priors.h"

#include <string.h>

#include "core/support/numbers.h"
#include "core/support/pattern.h"
#include "quantize/head_importance.h"
#include "quantize/roles.h"

// Beside the layers' total of 1. A tied embedding has both.
#define HEAD_SENSITIVITY 0.2
#define LOOKUP_SENSITIVITY 0.05
// A token meets several experts, whose errors partly cancel.
#define ROUTED_FACTOR 0.7
#define SHARED_FACTOR 0.5

// A matrix takes the first row that matches its name.
static const struct prior {
    const char *pattern;
    double sensitivity;
    // Factors for three layers that stand out.
    double first;
    double second;
    double last;
} priors[] = {
    {"*attn_q@(|_b).*", 0.04, 0.4, 0.9, 0.6},
    {"*attn_k@(|_b).*", 0.05, 0.6, 0.9, 0.6},
    {"*attn_@(v|v_b|gate|q_a).*", 0.13, 1.2, 1.8, 1.2},
    {"*@(attn_qkv|attn_kv_|ssm_in)*", 0.22, 1.2, 1.2, 1},
    {"*@(attn_output|ssm_out).*", 0.11, 2, 3, 1.1},
    {"*ffn_gate_up*", 0.38, 1.3, 1.3, 2.4},
    {"*ffn_gate*", 0.16, 1.2, 1.2, 1.7},
    {"*ffn_up*", 0.22, 1.5, 1.4, 3},
    {"*ffn_down*", 0.25, 3, 1.5, 3},
    {"*", 0.15, 1, 1, 1},
};

static const struct prior *prior_for(const char *name) {
    const struct prior *prior = priors;
    while (!wildcard_matches(prior->pattern, name)) {
        prior++;
    }
    return prior;
}

static double depth_factor(const struct prior *prior, const char *name, int64_t layers) {
    int64_t layer = layer_of(name);
    if (layer < 0 || layer >= layers) {
        return 1;
    }
    if (layer <= 1 || layer == layers - 1) {
        return layer == 0 ? prior->first : layer == 1 ? prior->second : prior->last;
    }
    // Feed-forward layers matter least a little past the middle.
    double distance = (double)layer / (double)(layers - 1) - 0.55;
    return strstr(name, "ffn_") != NULL ? 0.8 + 1.6 * distance * distance : 1;
}

// `name` is the plan's, which pruning may have changed.
static double layer_sensitivity(struct arena *arena, const struct model *model,
                                const struct tensor *tensor, const char *name, int64_t layers) {
    // With no gate beside it, an input matrix does the work of both.
    bool is_whole_input =
        role_of(name) == ROLE_UP &&
        model_tensor(model, text_replace(arena, tensor->name, "ffn_up", "ffn_gate")) == NULL;
    const struct prior *prior = prior_for(is_whole_input ? "ffn_gate_up" : name);
    double factor = is_expert_stack(name)            ? ROUTED_FACTOR
                    : strstr(name, "_shexp") != NULL ? SHARED_FACTOR
                                                     : 1;
    return prior->sensitivity * factor * depth_factor(prior, name, layers);
}

void prior_sensitivities(struct arena *arena, const struct model *model, const struct plan *plan,
                         double *sensitivities) {
    int64_t predicting = 0;
    value_integer(model_architecture_value(model, "nextn_predict_layers"), 0, &predicting);
    int64_t layers = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        layers = MAX(layers, layer_of(plan->tensors[index].name) + 1);
    }
    layers -= MIN(MAX(predicting, (int64_t)0), layers);
    double total = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        enum role role = role_of(tensor->name);
        bool is_in_layer = role != ROLE_HEAD && role != ROLE_EMBEDDING &&
                           reason_never_quantized(tensor->source) == NULL;
        sensitivities[index] =
            is_in_layer ? layer_sensitivity(arena, model, tensor->source, tensor->name, layers) : 0;
        total += sensitivities[index];
    }
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        sensitivities[index] = (total > 0 ? sensitivities[index] / total : 0) +
                               (tensor->source == head_of(model) ? HEAD_SENSITIVITY : 0) +
                               (role_of(tensor->name) == ROLE_EMBEDDING ? LOOKUP_SENSITIVITY : 0);
    }
}

double prior_distortion(const struct type *type) {
    // With importance, beside Q4_K's. Below 3 bits they are raised by up to a third, since errors
    // that large cost more than their squares.
    static const double distortions[TYPE_ID_END] = {
        [TYPE_IQ1_S] = 54,   [TYPE_IQ1_M] = 41,    [TYPE_IQ2_XXS] = 24,  [TYPE_IQ2_XS] = 17,
        [TYPE_IQ2_S] = 12.3, [TYPE_Q2_K] = 14,     [TYPE_IQ3_XXS] = 6.2, [TYPE_IQ3_S] = 3.4,
        [TYPE_Q3_K] = 4.6,   [TYPE_IQ4_XS] = 1.17, [TYPE_IQ4_NL] = 1.14, [TYPE_Q4_K] = 1,
        [TYPE_Q4_1] = 0.96,  [TYPE_Q5_0] = 0.37,   [TYPE_Q5_K] = 0.245,  [TYPE_Q5_1] = 0.22,
        [TYPE_Q6_K] = 0.06,  [TYPE_Q8_0] = 0.006,
    };
    return distortions[type->id];
}
