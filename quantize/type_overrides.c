#include "quantize/type_overrides.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <string.h>

#include "quantize/pattern_index.h"
#include "quantize/recipes.h"
#include "quantize/roles.h"

static void free_pattern(void *compiled) {
    pcre2_code_free(compiled);
}

static void free_match(void *match) {
    pcre2_match_data_free(match);
}

static bool fail_pattern(struct error *error, const char *pattern, int code) {
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(code, message, sizeof message);
    return fail(error, FAULT_USAGE, "the pattern '%s' is no usable regular expression: %s", pattern,
                (const char *)message);
}

bool type_overrides_add(struct context *context, struct type_overrides *overrides,
                        const char *argument) {
    const char *sign = strrchr(argument, '=');
    if (sign == NULL || sign == argument || sign[1] == '\0') {
        return fail(context->error, FAULT_USAGE, "'%s' is not PATTERN=TYPE, such as attn_v=q8_0",
                    argument);
    }
    struct type_override override = {
        .pattern = arena_copy(context->arena, argument, (size_t)(sign - argument)),
        .type = tensor_type_parse(sign + 1, context->error),
    };
    if (override.type == NULL) {
        return false;
    }
    int code = 0;
    PCRE2_SIZE offset = 0;
    override.compiled = pcre2_compile((PCRE2_SPTR) override.pattern, PCRE2_ZERO_TERMINATED,
                                      PCRE2_CASELESS, &code, &offset, NULL);
    if (override.compiled == NULL) {
        return fail_pattern(context->error, override.pattern, code);
    }
    arena_defer(context->arena, free_pattern, override.compiled);
    *arena_push(context->arena, overrides->items, overrides->count) = override;
    return true;
}

bool type_overrides_add_file(struct context *context, struct type_overrides *overrides,
                             struct bytes *file) {
    struct text content;
    if (!bytes_read_text(context, file, &content)) {
        return false;
    }
    if (strlen(content.data) != content.size) {
        return bytes_fail_not_a(file, "a text file of PATTERN=TYPE words", context->error);
    }
    char *lines = arena_string(context->arena, content.data);
    for (size_t number = 1; lines != NULL; number++) {
        if (!keep_going(context->listener, context->error)) {
            return false;
        }
        char *words = strsep(&lines, "\n");
        while (words != NULL && *words != '#') {
            const char *word = strsep(&words, " \t\r");
            if (*word != '\0' && !type_overrides_add(context, overrides, word)) {
                context->error->fault = FAULT_INPUT;
                return fail_within(context->error, "%s: line %zu", file->name, number);
            }
        }
    }
    return true;
}

static bool fail_unmatched(struct context *context, const struct model *model,
                           const char *pattern) {
    error_set(context->error, FAULT_INPUT, "no tensor matches the pattern '%s'", pattern);
    const char *nearest = nearest_tensor_word(context->arena, model, pattern);
    if (nearest != NULL && !equals(nearest, pattern)) {
        error_append(context->error, "; did you mean %s?", nearest);
    } else {
        error_append(context->error, "; --dry-run lists the names");
    }
    return false;
}

// What one override has matched so far.
struct reach {
    const struct planned_tensor *last;
    bool has_effect;
};

struct matcher {
    struct context *context;
    const struct type_overrides *overrides;
    struct pattern_index *index;
    pcre2_match_data *match;
    struct reach *reaches;
};

static bool match_tensor(const struct matcher *matcher, const struct planned_tensor *tensor,
                         const struct type_override **chosen) {
    const size_t *numbers = NULL;
    size_t count = pattern_index_candidates(matcher->index, tensor->name, &numbers);
    for (size_t index = 0; index < count; index++) {
        const size_t *number = &numbers[index];
        const struct type_override *override = &matcher->overrides->items[*number];
        if (!keep_going(matcher->context->listener, matcher->context->error)) {
            return false;
        }
        int code = pcre2_match(override->compiled, (PCRE2_SPTR)tensor->name, PCRE2_ZERO_TERMINATED,
                               0, 0, matcher->match, NULL);
        if (code == PCRE2_ERROR_NOMATCH) {
            continue;
        }
        if (code < 0) {
            return fail_pattern(matcher->context->error, override->pattern, code);
        }
        struct reach *reach = &matcher->reaches[*number];
        reach->last = tensor;
        reach->has_effect = reach->has_effect || tensor->source->type == override->type ||
                            reason_never_quantized(tensor->source) == NULL;
        *chosen = *chosen == NULL || override < *chosen ? override : *chosen;
    }
    return true;
}

static bool check_reach(struct context *context, const struct model *model, const char *pattern,
                        struct reach reach) {
    if (reach.last == NULL) {
        return fail_unmatched(context, model, pattern);
    }
    if (!reach.has_effect) {
        note(context->listener, NOTE_WARNING,
             "the pattern '%s' matches only tensors that keep their type; %s is %s", pattern,
             reach.last->name, reason_never_quantized(reach.last->source));
    }
    return true;
}

bool type_overrides_match(struct context *context, const struct type_overrides *overrides,
                          const struct model *model, const struct planned_tensor *tensors,
                          size_t tensor_count, const struct type_override **chosen) {
    struct matcher matcher = {context, overrides, pattern_index_create(context->arena),
                              pcre2_match_data_create(1, NULL),
                              arena_new(context->arena, struct reach, overrides->count)};
    if (matcher.match == NULL) {
        return fail(context->error, FAULT_SYSTEM, "out of memory");
    }
    arena_defer(context->arena, free_match, matcher.match);
    for (size_t index = 0; index < overrides->count; index++) {
        pattern_index_add(matcher.index, overrides->items[index].pattern);
    }
    bool ok = true;
    for (size_t index = 0; ok && index < tensor_count; index++) {
        ok = match_tensor(&matcher, &tensors[index], &chosen[index]);
    }
    for (size_t index = 0; ok && index < overrides->count; index++) {
        ok = check_reach(context, model, overrides->items[index].pattern, matcher.reaches[index]);
    }
    return ok;
}

struct text plan_as_type_overrides(struct arena *arena, const struct plan *plan) {
    // Each character may become \xNN.
    char *text = arena_array(arena, plan->tensor_count + 1, 4 * TENSOR_MAX_NAME_BYTES + 16);
    char *end = text;
    for (const struct planned_tensor *tensor = plan->tensors;
         tensor < plan->tensors + plan->tensor_count; tensor++) {
        if (reason_never_quantized(tensor->source) != NULL) {
            continue;
        }
        *end++ = '^';
        for (const unsigned char *letter = (const unsigned char *)tensor->name; *letter != '\0';
             letter++) {
            if (isalnum(*letter) || *letter == '_') {
                *end++ = (char)*letter;
            } else {
                end = stpcpy(end, *letter == '.' ? "\\." : arena_format(arena, "\\x%02x", *letter));
            }
        }
        end = stpcpy(stpcpy(stpcpy(end, "$="), tensor->type->name), "\n");
    }
    return (struct text){text, (size_t)(end - text)};
}
