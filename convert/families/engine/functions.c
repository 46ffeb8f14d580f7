#include "convert/families/engine/functions.h"

#include <ctype.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "convert/families/engine/sources.h"

static const struct argument_kind {
    char letter;
    enum datum_kind kind;
    const char *description;
} argument_kinds[] = {
    {'w', DATUM_NUMBER, "a whole number"}, {'n', DATUM_NUMBER, "a number"},
    {'s', DATUM_STRING, "a string"},       {'l', DATUM_LIST, "a list"},
    {'t', DATUM_TENSOR, "a tensor"},
};

static bool argument_fits(struct scope *scope, char letter, struct datum argument) {
    for (size_t index = 0; index < COUNT_OF(argument_kinds); index++) {
        const struct argument_kind *kind = &argument_kinds[index];
        if (kind->letter != letter) {
            continue;
        }
        bool fits =
            argument.kind == kind->kind && argument.count <= LIST_LIMIT &&
            (letter != 'w' || (datum_is_whole(argument) && fabs(argument.number) <= INT32_MAX));
        if (!fits && argument.kind != DATUM_NULL) {
            scope_fail(scope, "the config gives %s where %s of usual size belongs",
                       datum_text(scope->context->arena, argument), kind->description);
        }
        return fits;
    }
    return true;
}

struct datum function_call(struct scope *scope, const struct function *function,
                           const struct arguments *arguments) {
    const char *letter = function->signature;
    if (scope->failure != NULL || (*letter == '|' && !argument_fits(scope, 't', scope->subject))) {
        return NULL_DATUM;
    }
    letter += *letter == '|';
    bool may_end = false;
    for (size_t index = 0; index < arguments->count; index++) {
        may_end = may_end || *letter == '?';
        letter += *letter == '?';
        letter -= *letter == '*';
        if (*letter == '\0') {
            return scope_fail(scope, "a family's table gives %s too much", function->name);
        }
        if (!argument_fits(scope, *letter++, arguments->at[index])) {
            return NULL_DATUM;
        }
    }
    if (!may_end && isalpha((unsigned char)*letter)) {
        return scope_fail(scope, "a family's table gives %s too little", function->name);
    }
    return function->call(scope, arguments);
}

static struct datum call_min(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    return datum_number(fmin(arguments->at[0].number, arguments->at[1].number));
}

static struct datum call_max(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    return datum_number(fmax(arguments->at[0].number, arguments->at[1].number));
}

static struct datum call_pow(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    return datum_number(pow(arguments->at[0].number, arguments->at[1].number));
}

static struct datum call_log(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    return datum_number(log(arguments->at[0].number));
}

static struct datum call_near(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    double wanted = arguments->at[1].number;
    return datum_number(fabs(arguments->at[0].number - wanted) <= 1e-6 * fabs(wanted));
}

static struct datum call_count(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    struct datum whole = arguments->at[0];
    if (whole.kind == DATUM_LIST || whole.kind == DATUM_OBJECT) {
        return datum_number((double)whole.count);
    }
    return whole.kind == DATUM_STRING ? datum_number((double)strlen(whole.string)) : NULL_DATUM;
}

static struct datum call_sum(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    double sum = 0;
    double end = arguments->count > 1 ? arguments->at[1].number : INFINITY;
    for (size_t index = 0; index < arguments->at[0].count && (double)index < end; index++) {
        sum += datum_item(arguments->at[0], (int64_t)index).number;
    }
    return datum_number(sum);
}

static struct datum call_all(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    bool all = true;
    for (size_t index = 0; index < arguments->at[0].count; index++) {
        all = all && datum_is_true(datum_item(arguments->at[0], (int64_t)index));
    }
    return datum_number(all);
}

static struct datum call_find(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    return datum_find(arguments->at[0], arguments->at[1]);
}

// A list of the config's, as one that the table means to write.
static struct datum call_listed(struct scope *scope, const struct arguments *arguments) {
    struct datum *items = arena_new(scope->context->arena, struct datum, arguments->at[0].count);
    for (size_t index = 0; index < arguments->at[0].count; index++) {
        items[index] = datum_item(arguments->at[0], (int64_t)index);
    }
    return datum_list(items, arguments->at[0].count);
}

// A list, or the whole numbers in a string such as "3,4,5".
static struct datum call_numbers(struct scope *scope, const struct arguments *arguments) {
    if (arguments->at[0].kind != DATUM_STRING) {
        return arguments->at[0];
    }
    struct datum *items = NULL;
    size_t count = 0;
    for (const char *rest = arguments->at[0].string;
         (rest = strpbrk(rest, "0123456789")) != NULL;) {
        char *end = NULL;
        *arena_push(scope->context->arena, items, count) =
            datum_number((double)strtoull(rest, &end, 10));
        rest = end;
    }
    return datum_list(items, count);
}

static struct datum call_whole_key(struct scope *scope, const struct arguments *arguments) {
    int64_t layer = scope->layer;
    scope->layer = -1;
    struct datum value = scope_key(scope, arguments->at[0].string);
    scope->layer = layer;
    return value;
}

static struct datum call_setting(struct scope *scope, const struct arguments *arguments) {
    return scope_setting(scope, arguments->at[0].string);
}

static struct datum call_file(struct scope *scope, const struct arguments *arguments) {
    return datum_json(scope_file(scope, arguments->at[0].string));
}

static struct datum call_exists(struct scope *scope, const struct arguments *arguments) {
    scope->needed_checkpoint = true;
    return datum_number(scope->folder != NULL &&
                        folder_has(scope->folder, arguments->at[0].string));
}

static struct datum call_option(struct scope *scope, const struct arguments *arguments) {
    static const struct {
        const char *name;
        size_t field;
    } flags[] = {
        {"vocabulary_only", offsetof(struct convert_options, vocabulary_only)},
        {"prediction_only", offsetof(struct convert_options, prediction_only)},
        {"no_prediction", offsetof(struct convert_options, no_prediction)},
        {"dense_modules", offsetof(struct convert_options, dense_modules)},
    };
    scope->needed_checkpoint = true;
    const char *options = (const char *)scope->options;
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        if (equals(flags[index].name, arguments->at[0].string)) {
            return datum_number(options != NULL && *(const bool *)(options + flags[index].field));
        }
    }
    return scope_fail(scope, "a family's table asks for an unknown option");
}

static struct datum call_has(struct scope *scope, const struct arguments *arguments) {
    return datum_number(sources_find(scope, arguments->at[0].string, false) != NULL);
}

static struct datum call_is_rotated(struct scope *scope, const struct arguments *arguments) {
    const struct source *source = sources_find(scope, arguments->at[0].string, false);
    return datum_number(source != NULL && source->rotation != ROTATION_NONE);
}

static struct datum call_size(struct scope *scope, const struct arguments *arguments) {
    const struct source *source = sources_find(scope, arguments->at[0].string, false);
    double axis = arguments->at[1].number;
    if (source == NULL || axis < 0 || axis >= source->stored->rank) {
        return NULL_DATUM;
    }
    return datum_number((double)source->stored->shape[(int)axis]);
}

static struct datum call_token_count(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    const struct value *tokens = metadata_get(&scope->model->metadata, "tokenizer.ggml.tokens");
    return tokens != NULL ? datum_number((double)tokens->count) : NULL_DATUM;
}

static struct datum call_is_bias(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    return datum_number(scope->is_bias);
}

const struct function value_functions[] = {
    {"min", "nn", call_min},
    {"max", "nn", call_max},
    {"pow", "nn", call_pow},
    {"log", "n", call_log},
    {"near", "nn", call_near},
    {"count", "a", call_count},
    {"sum", "l?w", call_sum},
    {"all", "l", call_all},
    {"find", "la", call_find},
    {"listed", "l", call_listed},
    {"numbers", "a", call_numbers},
    {"whole_key", "s", call_whole_key},
    {"setting", "s", call_setting},
    {"file", "s", call_file},
    {"exists", "s", call_exists},
    {"option", "s", call_option},
    {"has", "s", call_has},
    {"is_rotated", "s", call_is_rotated},
    {"size", "sw", call_size},
    {"is_bias", "", call_is_bias},
    {"token_count", "", call_token_count},
    {0},
};
