// What a sentence-transformers model does with the last layer: it pools the tokens, and may pass
// the result through dense modules.
#include "convert/families/engine/expression.h"
#include "convert/families/engine/modules.h"
#include "convert/families/parts/parts.h"

static struct datum module_config(struct scope *scope, const struct arguments *arguments) {
    const char *path =
        modules_find(scope, arguments->at[0].string, (int64_t)arguments->at[1].number);
    if (path == NULL) {
        return NULL_DATUM;
    }
    const char *name = arena_format(scope->context->arena, "%s/config.json", path);
    const cJSON *config = scope_file(scope, name);
    if (config == NULL) {
        return scope_fail(scope, "modules.json needs %s, which is missing; download it too", name);
    }
    return datum_json(config);
}

static struct datum module_count(struct scope *scope, const struct arguments *arguments) {
    int count = 0;
    while (count < MODULE_LIMIT && modules_find(scope, arguments->at[0].string, count) != NULL) {
        count++;
    }
    return datum_number(count);
}

// The modes of a pooling module, joined by '+'. Older versions write a flag for each.
static struct datum pooling_mode(struct scope *scope, const struct arguments *arguments) {
    static const struct {
        const char *flag;
        const char *mode;
    } flags[] = {
        {"pooling_mode_cls_token", "cls"},
        {"pooling_mode_max_tokens", "max"},
        {"pooling_mode_mean_tokens", "mean"},
        {"pooling_mode_mean_sqrt_len_tokens", "mean_sqrt_len_tokens"},
        {"pooling_mode_weightedmean_tokens", "weightedmean"},
        {"pooling_mode_lasttoken", "lasttoken"},
    };
    const cJSON *config = arguments->at[0].json;
    struct datum stated = datum_json(json_get(config, "pooling_mode"));
    if (config == NULL || stated.kind != DATUM_NULL) {
        return stated.kind == DATUM_LIST && stated.count == 1 ? datum_item(stated, 0) : stated;
    }
    const char *modes = "";
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        if (cJSON_IsTrue(json_get(config, flags[index].flag))) {
            modes = arena_format(scope->context->arena, "%s%s%s", modes, *modes ? "+" : "",
                                 flags[index].mode);
        }
    }
    return datum_string(modes);
}

static const struct function functions[] = {
    {"module_config", "sw", module_config},
    {"module_count", "s", module_count},
    {"mode_of_pooling", "a", pooling_mode},
    {0},
};

static const struct definition terms[] = {
    {"pooling", "mode_of_pooling(module_config('.Pooling', 0))"},
    // The runtime's number for it.
    {"pooling_type", "pooling ? find([null, 'mean', 'cls', 'lasttoken'], pooling) : null"},
    {"dense_modules", "module_count('.Dense')"},
    // How many of them the runtime loads for the family, and whether in their sizes.
    {"dense_module_limit", "0"},
    {"dense_modules_fit", "true"},
    {"dense_activations",
     "each(dense_modules, module_config('.Dense', index).activation_function)"},
    {"are_dense_modules_linear",
     "all(each(dense_modules, '.Identity' in (dense_activations[index] ?? '') && "
     "!module_config('.Dense', index).use_residual))"},
    {"runs_dense_modules",
     "dense_modules <= dense_module_limit && are_dense_modules_linear && dense_modules_fit"},
    // The option insists on them.
    {"kept_dense_modules", "option('dense_modules') || runs_dense_modules ? dense_modules : 0"},
    // Whether the runtime scores with the logits of two answers.
    {"scores_answers", "false"},
    {0},
};

static const struct key_rule keys[] = {
    {"pooling_type", VALUE_U32, "pooling_type"},
    {0},
};

static const struct limit limits[] = {
    {"pooling", "pooling == null || pooling_type",
     "llama.cpp pools by mean, cls or lasttoken; for each token's output, remove modules.json"},
    {"kept_dense_modules", "kept_dense_modules <= dense_module_limit",
     "llama.cpp has a place for {dense_module_limit} in this family; leave out "
     "--sentence-transformers-dense-modules"},
    {"dense_activations", "!kept_dense_modules || are_dense_modules_linear",
     "llama.cpp runs dense modules without one, and without a residual"},
    {"dense_modules", "kept_dense_modules == dense_modules",
     "llama.cpp {dense_modules > dense_module_limit ? 'has no place for them in this family' : "
     "are_dense_modules_linear ? 'cannot run their sizes or biases' : 'cannot run an activation or "
     "a residual in them'}, and without them the embeddings differ from the model's",
     .may_be_accepted = true},
    {0},
};

const struct family pooling_part = {
    .terms = terms,
    .keys = keys,
    .limits = limits,
    .functions = functions,
};
