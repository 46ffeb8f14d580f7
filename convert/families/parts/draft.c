// A draft model reads hidden states of its target, and borrows the target's tokenizer, embedding
// and head where it has none. It may predict only the commoner tokens.
#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

static struct datum target_config(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    scope->needed_checkpoint = true;
    struct folder *folder = scope->options != NULL ? scope->options->tokenizer : NULL;
    const cJSON *config = NULL;
    if (folder != NULL && !folder_read_json(scope->context, folder, "config.json", &config)) {
        return scope_fail_to_read(scope);
    }
    return config != NULL
               ? datum_json(config)
               : scope_fail(
                     scope,
                     "this is a draft: name the model that it is for with --target-model-dir");
}

static const struct definition terms[] = {
    {"section", "root.transformer_layer_config"},
    {"target", "target_config().text_config ?? target_config()"},
    {"tokenizer_architecture", "'gemma4' in (target.model_type ?? '') ? 'gemma4' : null"},
    {"vocabulary", "token_count() ?? target.vocab_size"},
    {"predicted", "draft_vocab_size ?? vocabulary"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"token_embd", "embed_tokens", .when = "has_embed_tokens != false", .optional = true},
    {"output", "lm_head", .shape = "predicted, width", .optional = true},
    {"d2t", .steps = "relative_indices('d2t', vocabulary)", .when = "has('d2t')",
     .shape = "predicted", .bare = true, .type = "I64"},
    {0},
};

static const struct limit limits[] = {
    {"draft_vocab_size", "predicted == vocabulary || has('d2t') || option('vocabulary_only')",
     "there is no tensor d2t to say which tokens those are"},
    {0},
};

static const struct drop drops[] = {
    {"t2d"},
    {"embed_tokens.weight"},
    {0},
};

static const struct function functions[] = {
    {"target_config", "", target_config},
    {0},
};

const struct family draft_part = {
    .terms = terms,
    .tensors = tensors,
    .limits = limits,
    .drops = drops,
    .functions = functions,
};
