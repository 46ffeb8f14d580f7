// Expressions are short and run a few thousand times, so they are evaluated as they are parsed. A
// branch that is not taken is parsed with `is_live` false.
#include "convert/families/engine/expression.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "convert/families/engine/functions.h"
#include "convert/families/engine/operators.h"

#define MAX_DEPTH 40

struct parser {
    struct scope *scope;
    const char *at;
    bool is_live;
};

static struct datum parse_pipeline(struct parser *parser);

static void skip_spaces(struct parser *parser) {
    parser->at += strspn(parser->at, " ");
}

static bool comes_next(struct parser *parser, const char *token) {
    skip_spaces(parser);
    return starts_with(parser->at, token);
}

static bool accept(struct parser *parser, const char *token) {
    bool is_next = comes_next(parser, token);
    parser->at += is_next ? strlen(token) : 0;
    return is_next;
}

static struct datum fail_to_parse(struct parser *parser, const char *expected) {
    scope_fail(parser->scope, "a family's table lacks %s before \"%s\"", expected, parser->at);
    parser->at += strlen(parser->at);
    return NULL_DATUM;
}

static void expect(struct parser *parser, const char *token) {
    if (!accept(parser, token)) {
        fail_to_parse(parser, token);
    }
}

static const char *parse_name(struct parser *parser, bool with_dots) {
    const char *start = parser->at;
    while (isalnum((unsigned char)*parser->at) || *parser->at == '_' ||
           (with_dots && *parser->at == '.')) {
        parser->at++;
    }
    return arena_copy(parser->scope->context->arena, start, (size_t)(parser->at - start));
}

static struct datum parse_if(struct parser *parser, bool is_taken,
                             struct datum (*parse)(struct parser *parser)) {
    bool was_live = parser->is_live;
    parser->is_live = was_live && is_taken;
    struct datum value = parse(parser);
    parser->is_live = was_live;
    return value;
}

static struct arguments parse_arguments(struct parser *parser, const char *closer) {
    struct arguments arguments = {0};
    if (!comes_next(parser, closer)) {
        do {
            arguments.at[arguments.count++] = parse_pipeline(parser);
        } while (arguments.count < MAX_ARGUMENTS && accept(parser, ","));
    }
    expect(parser, closer);
    return arguments;
}

// The rest of `each(count, item)` or `each_layer(item)`: the item is parsed once for each value.
static struct datum parse_loop(struct parser *parser, int64_t count, int64_t *counter) {
    const char *start = parser->at;
    parse_if(parser, false, parse_pipeline);
    struct datum *items = arena_new(parser->scope->context->arena, struct datum, (size_t)count);
    int64_t outer = *counter;
    for (int64_t index = 0; index < count; index++) {
        *counter = index;
        parser->at = start;
        items[index] = parse_pipeline(parser);
    }
    *counter = outer;
    expect(parser, ")");
    return datum_list(items, (size_t)count);
}

static int64_t checked_count(struct scope *scope, struct datum count) {
    if (datum_is_whole(count) && count.number >= 0 && count.number <= LIST_LIMIT) {
        return (int64_t)count.number;
    }
    if (count.kind == DATUM_NULL) {
        scope_fail(scope, "%s", scope_excuse(scope));
    }
    scope_fail(scope, "%s is no count between 0 and %d", datum_text(scope->context->arena, count),
               LIST_LIMIT);
    return 0;
}

static struct datum parse_call(struct parser *parser, const char *name) {
    struct scope *scope = parser->scope;
    if (equals(name, "each_layer")) {
        return parse_loop(parser, parser->is_live ? evaluate_count(scope, "layers") : 0,
                          &scope->layer);
    }
    if (equals(name, "each")) {
        struct datum count = parse_pipeline(parser);
        expect(parser, ",");
        return parse_loop(parser, parser->is_live ? checked_count(scope, count) : 0, &scope->index);
    }
    const struct function *function = rule_named(&scope->rules->functions, name);
    struct arguments arguments = parse_arguments(parser, ")");
    if (function == NULL) {
        return scope_fail(scope, "a family's table calls %s, which is no function", name);
    }
    return parser->is_live ? function_call(scope, function, &arguments) : NULL_DATUM;
}

static struct datum look_up(struct scope *scope, const char *name) {
    if (equals(name, "null")) {
        return NULL_DATUM;
    }
    if (equals(name, "true") || equals(name, "false")) {
        return datum_number(equals(name, "true"));
    }
    if (equals(name, "layer") || equals(name, "index")) {
        return datum_number((double)(equals(name, "layer") ? scope->layer : scope->index));
    }
    if (equals(name, "root")) {
        scope->needed_checkpoint = true;
        return datum_json(scope->root);
    }
    const struct definition *term = rule_named(&scope->rules->terms, name);
    return term != NULL ? evaluate(scope, term->value) : scope_setting(scope, name);
}

static struct datum parse_string(struct parser *parser) {
    size_t size = strcspn(parser->at, "'");
    const char *string = arena_copy(parser->scope->context->arena, parser->at, size);
    parser->at += size;
    expect(parser, "'");
    return datum_string(string);
}

static struct datum parse_primary(struct parser *parser) {
    struct scope *scope = parser->scope;
    if (accept(parser, "(")) {
        struct datum value = parse_pipeline(parser);
        expect(parser, ")");
        return value;
    }
    if (accept(parser, "[")) {
        struct arguments items = parse_arguments(parser, "]");
        size_t size = items.count * sizeof items.at[0];
        return datum_list(arena_copy(scope->context->arena, items.at, size), items.count);
    }
    if (accept(parser, "'")) {
        return parse_string(parser);
    }
    if (isdigit((unsigned char)*parser->at)) {
        char *end = NULL;
        double number = strtod(parser->at, &end);
        parser->at = end;
        return datum_number(number);
    }
    bool is_key = accept(parser, "@");
    const char *name = parse_name(parser, is_key);
    if (name[0] == '\0') {
        return fail_to_parse(parser, "a value");
    }
    if (!is_key && accept(parser, "(")) {
        return parse_call(parser, name);
    }
    if (!parser->is_live) {
        return NULL_DATUM;
    }
    return is_key ? scope_key(scope, name) : look_up(scope, name);
}

static struct datum member_of(struct scope *scope, struct datum holder, struct datum key) {
    if (datum_is_whole(key)) {
        return datum_item(holder, (int64_t)key.number);
    }
    if (holder.kind != DATUM_OBJECT || key.kind != DATUM_STRING) {
        return NULL_DATUM;
    }
    struct datum member = datum_json(json_get(holder.json, key.string));
    if (member.kind != DATUM_NULL) {
        scope->setting = key.string;
    } else if (scope->absent == NULL) {
        scope->absent = key.string;
    }
    return member;
}

static struct datum parse_operand(struct parser *parser) {
    if (accept(parser, "!")) {
        return datum_number(!datum_is_true(parse_operand(parser)));
    }
    if (accept(parser, "-")) {
        return operator_apply(parser->scope, operator_at("-"), datum_number(0),
                              parse_operand(parser));
    }
    struct datum value = parse_primary(parser);
    for (;;) {
        if (accept(parser, ".")) {
            value = member_of(parser->scope, value, datum_string(parse_name(parser, false)));
        } else if (accept(parser, "[")) {
            value = member_of(parser->scope, value, parse_pipeline(parser));
            expect(parser, "]");
        } else {
            return value;
        }
    }
}

static struct datum parse_binary(struct parser *parser, int weaker_than) {
    struct scope *scope = parser->scope;
    const char *absent_before = scope->absent;
    struct datum left = parse_operand(parser);
    for (;;) {
        // A setting that was absent is no excuse once something has stood in for it.
        scope->absent = left.kind != DATUM_NULL ? absent_before : scope->absent;
        skip_spaces(parser);
        const struct binary_operator *next = operator_at(parser->at);
        if (next == NULL || next->precedence <= weaker_than) {
            return left;
        }
        expect(parser, next->spelling);
        bool was_live = parser->is_live;
        parser->is_live = was_live && !operator_is_settled(next, left);
        struct datum right = parse_binary(parser, next->precedence);
        parser->is_live = was_live;
        left = was_live ? operator_apply(scope, next, left, right) : NULL_DATUM;
    }
}

static struct datum parse_choice(struct parser *parser) {
    struct datum condition = parse_binary(parser, 0);
    if (!accept(parser, "?")) {
        return condition;
    }
    bool holds = datum_is_true(condition);
    struct datum then = parse_if(parser, holds, parse_choice);
    expect(parser, ":");
    struct datum otherwise = parse_if(parser, !holds, parse_choice);
    return holds ? then : otherwise;
}

static struct datum parse_pipeline(struct parser *parser) {
    struct datum outer = parser->scope->subject;
    struct datum value = parse_choice(parser);
    while (accept(parser, "|")) {
        parser->scope->subject = value;
        value = parse_choice(parser);
    }
    parser->scope->subject = outer;
    return value;
}

static struct datum parse_whole(struct scope *scope, const char *expression, bool is_live) {
    if (scope->depth >= MAX_DEPTH) {
        // A failure, since trouble can be passed over, and a term that names itself twice would
        // still take 2^MAX_DEPTH steps.
        error_set(
            scope->context->error, FAULT_INPUT,
            "the tables of %s define \"%s\" by itself; in a term, setting('NAME') is the config's",
            scope->rules->family->title, expression);
        return scope_abandon(scope);
    }
    if (scope->failure != NULL && scope->depth > 0) {
        return NULL_DATUM;
    }
    struct parser parser = {.scope = scope, .at = expression, .is_live = is_live};
    scope->depth++;
    struct datum value = parse_pipeline(&parser);
    scope->depth--;
    return *parser.at == '\0' ? value : fail_to_parse(&parser, "an operator");
}

struct datum evaluate(struct scope *scope, const char *expression) {
    return parse_whole(scope, expression, true);
}

bool expression_is_valid(struct scope *scope, const char *expression) {
    scope_reset(scope);
    parse_whole(scope, expression, false);
    return scope->trouble == NULL;
}

bool evaluate_condition(struct scope *scope, const char *expression) {
    scope_reset(scope);
    return expression == NULL || datum_is_true(evaluate(scope, expression));
}

int64_t evaluate_count(struct scope *scope, const char *expression) {
    return checked_count(scope, evaluate(scope, expression));
}

void fill_into(struct scope *scope, const char *pattern, char filled[FILLED_BYTES]) {
    struct arena *arena = scope->context->arena;
    filled[0] = '\0';
    while (*pattern != '\0') {
        size_t used = strlen(filled);
        size_t size = strcspn(pattern, "#${");
        if (size > 0) {
            snprintf(filled + used, FILLED_BYTES - used, "%.*s", (int)size, pattern);
        } else if (*pattern != '{') {
            size = 1;
            snprintf(filled + used, FILLED_BYTES - used, "%" PRId64,
                     *pattern == '#' ? scope->layer : scope->index);
        } else {
            size = strcspn(pattern, "}");
            struct datum value = evaluate(scope, arena_copy(arena, pattern + 1, size - 1));
            snprintf(filled + used, FILLED_BYTES - used, "%s",
                     value.kind == DATUM_STRING ? value.string : datum_text(arena, value));
            size += pattern[size] == '}';
        }
        pattern += size;
    }
}

const char *fill_in(struct scope *scope, const char *pattern) {
    char filled[FILLED_BYTES];
    fill_into(scope, pattern, filled);
    return arena_string(scope->context->arena, filled);
}
