#include "convert/families/engine/scope.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "convert/families/engine/expression.h"

#define LINE_BYTES 512
// Problems that differ only in their numbers are counted, not shown, beyond this many.
#define SHOWN_ALIKE 3
#define SHOWN_IN_FULL 30

void scope_reset(struct scope *scope) {
    scope->trouble = NULL;
    scope->absent = NULL;
    scope->setting = NULL;
    scope->needed_checkpoint = false;
}

struct datum scope_fail(struct scope *scope, const char *format, ...) {
    if (scope->trouble == NULL) {
        char line[LINE_BYTES];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(line, sizeof line, format, arguments);
        va_end(arguments);
        scope->trouble = arena_string(scope->context->arena, line);
    }
    return NULL_DATUM;
}

struct datum scope_abandon(struct scope *scope) {
    const struct error *error = scope->context->error;
    if (scope->failure == NULL) {
        scope->failure = arena_copy(scope->context->arena, error, sizeof *error);
    }
    return scope_fail(scope, "%s", error->message);
}

struct datum scope_fail_to_read(struct scope *scope) {
    const struct error *error = scope->context->error;
    return error->fault == FAULT_INPUT ? scope_fail(scope, "%s", error->message)
                                       : scope_abandon(scope);
}

const char *scope_excuse(const struct scope *scope) {
    if (scope->trouble != NULL) {
        return scope->trouble;
    }
    return arena_format(scope->context->arena, "the config gives no %s",
                        scope->absent != NULL ? scope->absent : "value for it");
}

// Unlike `json_get`, this tells an explicit null from an absent member.
static bool mentions(const cJSON *object, const char *name) {
    return cJSON_IsObject(object) && cJSON_GetObjectItemCaseSensitive(object, name) != NULL;
}

struct datum scope_setting(struct scope *scope, const char *name) {
    scope->needed_checkpoint = true;
    const cJSON *holder = mentions(scope->section, name) ? scope->section : scope->root;
    const struct definition *fallback = rule_named(&scope->rules->defaults, name);
    const char *absent_before = scope->absent;
    struct datum value = NULL_DATUM;
    if (mentions(holder, name)) {
        value = datum_json(json_get(holder, name));
        scope->setting = value.kind != DATUM_NULL ? name : scope->setting;
    } else if (fallback != NULL) {
        value = evaluate(scope, fallback->value);
    }
    scope->absent = absent_before == NULL && value.kind == DATUM_NULL ? name : absent_before;
    return value;
}

const cJSON *scope_file(struct scope *scope, const char *name) {
    scope->needed_checkpoint = true;
    if (scope->folder == NULL || !folder_has(scope->folder, name)) {
        return NULL;
    }
    for (size_t index = 0; index < scope->file_count; index++) {
        if (equals(scope->files[index].name, name)) {
            return scope->files[index].tree;
        }
    }
    struct arena *arena = scope->context->arena;
    const cJSON *tree = NULL;
    if (!folder_read_json(scope->context, scope->folder, name, &tree)) {
        scope_fail_to_read(scope);
        return NULL;
    }
    *arena_push(arena, scope->files, scope->file_count) =
        (struct parsed_file){arena_string(arena, name), tree};
    return tree;
}

const char *scope_key_name(const struct scope *scope, const char *name) {
    if (starts_with(name, "general.") || starts_with(name, "tokenizer.") ||
        starts_with(name, "xielu.") || starts_with(name, "diffusion.")) {
        return name;
    }
    return arena_format(scope->context->arena, "%s.%s", scope->rules->family->architecture, name);
}

static struct datum key_item(const struct value *value, size_t index) {
    double number = 0;
    struct text text = {0};
    if (value_number(value, index, &number)) {
        return datum_number(number);
    }
    return value_text(value, index, &text) ? datum_string(text.data) : NULL_DATUM;
}

struct datum scope_key(struct scope *scope, const char *name) {
    const struct value *value = metadata_get(&scope->model->metadata, scope_key_name(scope, name));
    if (value == NULL || !value->is_array) {
        return key_item(value, 0);
    }
    if (scope->layer >= 0) {
        return key_item(value, (size_t)scope->layer);
    }
    if (value->count > LIST_LIMIT) {
        return scope_fail(scope, "%s has more than %d items", name, LIST_LIMIT);
    }
    struct datum *items = arena_new(scope->context->arena, struct datum, value->count);
    for (size_t index = 0; index < value->count; index++) {
        items[index] = key_item(value, index);
    }
    return datum_list(items, value->count);
}

void scope_add_problem(struct scope *scope, const char *format, ...) {
    if (scope->problem_count == PROBLEM_LIMIT) {
        return;
    }
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    struct arena *arena = scope->context->arena;
    *arena_push(arena, scope->problems, scope->problem_count) =
        text_printable(arena, text_of(line));
}

static struct text without_digits(struct arena *arena, const char *line) {
    char *letters = arena_string(arena, line);
    size_t size = 0;
    for (; *line != '\0'; line++) {
        if (!isdigit((unsigned char)*line)) {
            letters[size++] = *line;
        }
    }
    letters[size] = '\0';
    return (struct text){letters, size};
}

bool scope_report_problems(const struct scope *scope) {
    struct context *context = scope->context;
    struct error *error = context->error;
    if (scope->failure != NULL) {
        *error = *scope->failure;
        return false;
    }
    if (scope->problem_count == 0) {
        return true;
    }
    error_set(error, FAULT_INPUT, "cannot be converted as %s:", scope->rules->family->title);
    struct map alike = {0};
    size_t hidden = 0;
    for (size_t index = 0; index < scope->problem_count; index++) {
        const char *problem = scope->problems[index];
        struct text kind = without_digits(context->arena, problem);
        size_t earlier = map_get(&alike, kind);
        earlier = earlier == MAP_ABSENT ? 0 : earlier;
        map_put(context->arena, &alike, kind, earlier + 1);
        bool has_room = strlen(error->message) + 4 * LINE_BYTES < sizeof error->message;
        if (has_room && (earlier < SHOWN_ALIKE || scope->problem_count <= SHOWN_IN_FULL)) {
            error_append(error, "\n  %s", problem);
        } else {
            note(context->listener, NOTE_DETAIL, "%s", problem);
            hidden++;
        }
    }
    if (hidden > 0) {
        error_append(error, "\n  and %zu more, which --verbose lists", hidden);
    }
    return false;
}
