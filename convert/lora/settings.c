#include "convert/lora/settings.h"

#include <inttypes.h>
#include <math.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct number_pattern {
    const char *text;
    pcre2_code *compiled;
    double number;
};

// These are honoured, or show in the tensors, or matter only to training. Any other setting must be
// absent, false or empty, so that a variant that PEFT adds later is refused.
static const char *const known_keys[] = {
    "alora_invocation_tokens",
    "alpha_pattern",
    "auto_mapping",
    "base_model_name_or_path",
    "bias",
    "corda_config",
    "ensure_weight_tying",
    "eva_config",
    "exclude_modules",
    "fan_in_fan_out",
    "inference_mode",
    "init_lora_weights",
    "layers_pattern",
    "layers_to_transform",
    "loftq_config",
    "lora_alpha",
    "lora_dropout",
    "megatron_core",
    "merge_weights",
    "modules_to_save",
    "peft_type",
    "peft_version",
    "qalora_group_size",
    "r",
    "rank_pattern",
    "revision",
    "runtime_config",
    "target_modules",
    "task_type",
    "use_rslora",
};

// The other ways to initialise an adapter, such as PiSSA, also change the base's weights.
static const char *const plain_initialisations[] = {"gaussian", "eva", "orthogonal"};

static bool is_among(const char *word, const char *const *words, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (equals(word, words[index])) {
            return true;
        }
    }
    return false;
}

static bool is_unset(const cJSON *item) {
    return cJSON_IsNull(item) || cJSON_IsFalse(item) ||
           ((cJSON_IsArray(item) || cJSON_IsObject(item)) && item->child == NULL);
}

static bool check_variant(const cJSON *tree, struct error *error) {
    const char *type = json_get_string(tree, "peft_type");
    if (!equals(type, "LORA")) {
        return fail(error, FAULT_INPUT, "the peft_type '%s' is not supported, only LORA",
                    type == NULL ? "" : type);
    }
    const char *initialisation = json_get_string(tree, "init_lora_weights");
    if (initialisation != NULL &&
        !is_among(initialisation, plain_initialisations, COUNT_OF(plain_initialisations))) {
        return fail(error, FAULT_INPUT,
                    "init_lora_weights '%s' changes the base model too; have PEFT save the adapter "
                    "as plain LoRA, or merge it with PEFT",
                    initialisation);
    }
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, tree) {
        if (!is_unset(item) && !is_among(item->string, known_keys, COUNT_OF(known_keys))) {
            return fail(error, FAULT_INPUT,
                        "the setting %s is not supported; merge the adapter with PEFT's "
                        "merge_and_unload, and convert the result",
                        item->string);
        }
    }
    return true;
}

static void free_pattern(void *compiled) {
    pcre2_code_free(compiled);
}

static bool read_number(struct context *context, const cJSON *tree, const char *key,
                        const char *patterns_key, struct patterned_number *number) {
    const cJSON *patterns = json_get(tree, patterns_key);
    if (!json_number(json_get(tree, key), &number->fallback) ||
        (patterns != NULL && !cJSON_IsObject(patterns))) {
        return fail(context->error, FAULT_INPUT, "%s or %s is missing or malformed", key,
                    patterns_key);
    }
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, patterns) {
        if (number->count == LORA_PATTERN_LIMIT) {
            return fail(context->error, FAULT_INPUT, "%s has more entries than the limit of %d",
                        patterns_key, LORA_PATTERN_LIMIT);
        }
        // A pattern stands for the end of a module's name, from a dot on.
        const char *whole = arena_format(context->arena, "(.*\\.)?(%s)$", item->string);
        struct number_pattern pattern = {.text = item->string};
        int code = 0;
        PCRE2_SIZE offset = 0;
        pattern.compiled = pcre2_compile((PCRE2_SPTR)whole, PCRE2_ZERO_TERMINATED, PCRE2_ANCHORED,
                                         &code, &offset, NULL);
        arena_defer(context->arena, free_pattern, pattern.compiled);
        if (pattern.compiled == NULL || !json_number(item, &pattern.number)) {
            return fail(context->error, FAULT_INPUT,
                        "'%s' in %s is not a regular expression with a number", item->string,
                        patterns_key);
        }
        *arena_push(context->arena, number->patterns, number->count) = pattern;
    }
    return true;
}

bool lora_settings_read(struct context *context, struct folder *adapter,
                        struct lora_settings *settings) {
    *settings = (struct lora_settings){0};
    if (!folder_read_json(context, adapter, LORA_CONFIG_FILE, &settings->tree)) {
        return false;
    }
    if (settings->tree == NULL) {
        return fail(context->error, FAULT_INPUT, "%s: has no %s, so it is not a PEFT adapter",
                    adapter->name, LORA_CONFIG_FILE);
    }
    const cJSON *tree = settings->tree;
    return (check_variant(tree, context->error) &&
            read_number(context, tree, "r", "rank_pattern", &settings->rank) &&
            read_number(context, tree, "lora_alpha", "alpha_pattern", &settings->alpha)) ||
           fail_within(context->error, "%s/%s", adapter->name, LORA_CONFIG_FILE);
}

// The first pattern that matches wins.
static bool number_for(const struct patterned_number *number, const char *module, double *value,
                       struct error *error) {
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int code = PCRE2_ERROR_NOMATCH;
    size_t index = 0;
    for (; index < number->count && code == PCRE2_ERROR_NOMATCH; index++) {
        code = pcre2_match(number->patterns[index].compiled, (PCRE2_SPTR)module,
                           PCRE2_ZERO_TERMINATED, 0, 0, match, NULL);
    }
    pcre2_match_data_free(match);
    *value = code >= 0 ? number->patterns[index - 1].number : number->fallback;
    return code >= 0 || code == PCRE2_ERROR_NOMATCH ||
           fail(error, FAULT_INPUT, "the pattern '%s' takes too long to match; simplify it",
                number->patterns[index - 1].text);
}

bool lora_scale(struct context *context, const struct lora_settings *settings, const char *module,
                int64_t rank, float *scale) {
    double wanted_rank = 0;
    double alpha = 0;
    if (!number_for(&settings->rank, module, &wanted_rank, context->error) ||
        !number_for(&settings->alpha, module, &alpha, context->error)) {
        return false;
    }
    if (wanted_rank != (double)rank) {
        return fail(context->error, FAULT_INPUT, "%s has the rank %" PRId64 ", but %s gives it %g",
                    module, rank, LORA_CONFIG_FILE, wanted_rank);
    }
    const bool is_stabilised = cJSON_IsTrue(json_get(settings->tree, "use_rslora"));
    *scale = (float)(alpha / (is_stabilised ? sqrt(wanted_rank) : wanted_rank));
    return isfinite(*scale) ||
           fail(context->error, FAULT_INPUT, "the alpha of %s is not finite", module);
}
