#include "convert/lora/settings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "quantize/pattern_index.h"

struct number_pattern {
    const char *text;
    pcre2_code *compiled;
    double number;
};

// PEFT switches a variant on with a `use_` flag or with an object of settings. Those that are not
// listed here are refused, so that one that PEFT adds later is. Any other key that is not read is a
// trainer's note, which PEFT ignores too.
static const char *const known_variants[] = {
    "alpha_pattern",     "astra_config",
    "auto_mapping",      "corda_config",
    "eva_config",        "loftq_config",
    "lora_ga_config",    "megatron_config",
    "monteclora_config", "rank_pattern",
    "runtime_config",    "trainable_token_indices",
    "use_dora",          "use_gradient_checkpointing",
    "use_rslora",        "velora_config",
};
static const char *const note_prefixes[] = {"unsloth", "training", "meta", "_"};

// The other ways to initialise an adapter, such as PiSSA, also change the base's weights.
static const char *const plain_initialisations[] = {"gaussian", "eva", "orthogonal", "mica",
                                                    "nora"};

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

static bool is_unknown_variant(const cJSON *item) {
    for (size_t index = 0; index < COUNT_OF(note_prefixes); index++) {
        if (starts_with(item->string, note_prefixes[index])) {
            return false;
        }
    }
    return (cJSON_IsObject(item) || starts_with(item->string, "use_") ||
            equals(item->string, "layer_replication")) &&
           !is_unset(item) && !is_among(item->string, known_variants, COUNT_OF(known_variants));
}

static bool check_variant(const cJSON *tree, struct error *error) {
    const char *type = json_get_string(tree, "peft_type");
    if (!equals(type, "LORA") && !equals(type, "TRAINABLE_TOKENS")) {
        return fail(error, FAULT_INPUT,
                    "the peft_type '%s' is not supported, only LORA and TRAINABLE_TOKENS; merge "
                    "the adapter with PEFT's merge_and_unload, and convert the result",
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
        if (is_unknown_variant(item)) {
            return fail(
                error, FAULT_INPUT,
                "the setting %s is not supported; merge the adapter with PEFT's "
                "merge_and_unload, and convert the result; or, if it changes no weight, remove it",
                item->string);
        }
    }
    return true;
}

static void free_pattern(void *compiled) {
    pcre2_code_free(compiled);
}

// The index looks for a pattern anywhere in a name, so "anything" in front of one adds nothing.
static const char *without_leading_wildcard(const char *pattern) {
    pattern += starts_with(pattern, "^.*");
    return starts_with(pattern, ".*") && strchr("?+", pattern[2]) == NULL ? pattern + 2 : pattern;
}

static bool read_number(struct context *context, const cJSON *tree, const char *key,
                        const char *patterns_key, struct patterned_number *number) {
    const cJSON *patterns = json_get(tree, patterns_key);
    if (!json_number(json_get(tree, key), &number->fallback) ||
        (patterns != NULL && !cJSON_IsObject(patterns))) {
        return fail(context->error, FAULT_INPUT, "%s or %s is missing or malformed", key,
                    patterns_key);
    }
    number->index = pattern_index_create(context->arena);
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
        pattern_index_add(number->index, without_leading_wildcard(item->string));
    }
    return true;
}

bool lora_config_read(struct context *context, struct folder *adapter, const cJSON **tree) {
    return folder_read_json(context, adapter, LORA_CONFIG_FILE, tree) &&
           (*tree != NULL ||
            fail(context->error, FAULT_INPUT, "%s: has no %s, so it is not a PEFT adapter",
                 adapter->name, LORA_CONFIG_FILE));
}

// MLX gives the factor itself, where PEFT gives alpha.
static bool read_mlx_settings(const cJSON *parameters, struct lora_settings *settings,
                              struct error *error) {
    double scale = 0;
    if (!json_number(json_get(parameters, "rank"), &settings->rank.fallback) ||
        !json_number(json_get(parameters, "scale"), &scale)) {
        return fail(error, FAULT_INPUT, "lora_parameters lacks its rank or its scale");
    }
    settings->alpha.fallback = scale * settings->rank.fallback;
    settings->is_mlx = true;
    return true;
}

static bool read_settings(struct context *context, struct lora_settings *settings) {
    const cJSON *tree = settings->tree;
    const char *type = json_get_string(tree, "peft_type");
    if (type == NULL && json_get(tree, "lora_parameters") != NULL) {
        return read_mlx_settings(json_get(tree, "lora_parameters"), settings, context->error);
    }
    return check_variant(tree, context->error) &&
           (!equals(type, "LORA") ||
            (read_number(context, tree, "r", "rank_pattern", &settings->rank) &&
             read_number(context, tree, "lora_alpha", "alpha_pattern", &settings->alpha)));
}

bool lora_settings_read(struct context *context, struct folder *adapter,
                        struct lora_settings *settings) {
    *settings = (struct lora_settings){0};
    return lora_config_read(context, adapter, &settings->tree) &&
           (read_settings(context, settings) ||
            fail_within(context->error, "%s/%s", adapter->name, LORA_CONFIG_FILE));
}

bool lora_targets_parameter(const struct lora_settings *settings, const char *name) {
    const cJSON *target = NULL;
    cJSON_ArrayForEach(target, json_get(settings->tree, "target_parameters")) {
        if (cJSON_IsString(target) && ends_with(name, target->valuestring)) {
            return true;
        }
    }
    return false;
}

// The first pattern that matches wins.
static bool number_for(const struct patterned_number *number, const char *module, double *value,
                       struct error *error) {
    *value = number->fallback;
    if (number->count == 0) {
        return true;
    }
    const size_t *candidates = NULL;
    const size_t count = pattern_index_candidates(number->index, module, &candidates);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    size_t first = number->count;
    bool is_done = true;
    for (size_t index = 0; is_done && index < count; index++) {
        const struct number_pattern *pattern = &number->patterns[candidates[index]];
        if (candidates[index] > first) {
            continue;
        }
        const int code = pcre2_match(pattern->compiled, (PCRE2_SPTR)module, PCRE2_ZERO_TERMINATED,
                                     0, 0, match, NULL);
        if (code >= 0) {
            first = candidates[index];
            *value = pattern->number;
        } else if (code != PCRE2_ERROR_NOMATCH) {
            is_done = fail(error, FAULT_INPUT,
                           "the pattern '%s' takes too long to match; simplify it", pattern->text);
        }
    }
    pcre2_match_data_free(match);
    return is_done;
}

bool lora_scale(struct context *context, const struct lora_settings *settings, const char *module,
                int64_t rank, float *scale) {
    double wanted_rank = 0;
    double alpha = 0;
    if (!number_for(&settings->rank, module, &wanted_rank, context->error) ||
        !number_for(&settings->alpha, module, &alpha, context->error)) {
        return false;
    }
    if (rank > LORA_RANK_LIMIT) {
        return fail(context->error, FAULT_INPUT, "%s has a rank above the limit of %d", module,
                    LORA_RANK_LIMIT);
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
