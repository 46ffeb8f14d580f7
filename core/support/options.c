#include "core/support/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool parse_count(const char *text, int64_t *count) {
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 && *count >= 1;
}

// Reads a plain decimal number, with no sign, and returns what follows it.
static const char *parse_decimal(const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    bool is_decimal =
        (isdigit((unsigned char)*text) || *text == '.') && strpbrk(text, "xX") == NULL;
    return is_decimal && end != text && isfinite(*number) ? end : NULL;
}

bool parse_size(const char *text, uint64_t *size) {
    static const char prefixes[] = "KMGT";
    double amount = 0;
    const char *unit = parse_decimal(text, &amount);
    if (unit == NULL) {
        return false;
    }
    unit += *unit == ' ';
    const char *prefix = *unit == '\0' ? NULL : strchr(prefixes, toupper((unsigned char)*unit));
    if (prefix != NULL) {
        bool is_binary = unit[1] == 'i' || unit[1] == 'I';
        amount *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += is_binary ? 2 : 1;
    }
    if ((*unit != '\0' && strcasecmp(unit, "B") != 0) || amount >= 0x1p63) {
        return false;
    }
    *size = (uint64_t)llround(amount);
    return true;
}

static bool store(struct context *context, const struct option *option, void *values,
                  const char *text) {
    void *field = (char *)values + option->field;
    const char *rest = NULL;
    const char *expected = NULL;
    switch (option->kind) {
    case OPTION_FLAG:
        *(bool *)field = true;
        break;
    case OPTION_STRING:
        *(const char **)field = text;
        break;
    case OPTION_LIST: {
        struct string_list *list = field;
        *arena_push(context->arena, list->items, list->count) = text;
        break;
    }
    case OPTION_COUNT:
        expected = parse_count(text, field) ? NULL : "a whole number of at least 1";
        break;
    case OPTION_SIZE:
        expected = parse_size(text, field) ? NULL : "a size such as 500M or 4.5G";
        break;
    case OPTION_NUMBER:
        rest = parse_decimal(text, field);
        expected = rest != NULL && *rest == '\0' ? NULL : "a number such as 0.05";
        break;
    }
    return expected == NULL ||
           fail(context->error, FAULT_USAGE, "%s needs %s, not '%s'", option->name, expected, text);
}

static const struct option *find(const struct command *command, const char *name, void **values,
                                 struct error *error) {
    struct spelling spelling = {.wanted = name};
    for (size_t index = 0; index < command->group_count; index++) {
        const struct option_group *group = &command->groups[index];
        for (const struct option *option = group->options; option->name != NULL; option++) {
            if (equals(option->name, name) || (name[1] == option->letter && name[2] == '\0')) {
                *values = group->values;
                return option;
            }
            spelling_offer(&spelling, option->name);
        }
    }
    error_set(error, FAULT_USAGE, "unknown option %s", name);
    if (spelling.best != NULL) {
        error_append(error, "; did you mean %s?", spelling.best);
    }
    return NULL;
}

// Parses the option at argv[*index], and moves past its value if that is a word of its own.
static bool parse_option(struct context *context, const struct command *command, int argc,
                         const char *const *argv, int *index) {
    char *name = arena_string(context->arena, argv[*index]);
    char *rest = name;
    strsep(&rest, "=");
    const char *text = rest;
    void *values = NULL;
    const struct option *option =
        find(command, name[1] == '\0' ? "-=" : name, &values, context->error);
    if (option == NULL) {
        return false;
    }
    if (option->kind == OPTION_FLAG) {
        return text == NULL ? store(context, option, values, "")
                            : fail(context->error, FAULT_USAGE, "%s takes no value", name);
    }
    if (text == NULL) {
        if (*index + 1 == argc) {
            return fail(context->error, FAULT_USAGE, "%s needs a value: %s", name,
                        option->value_name);
        }
        text = argv[++*index];
    }
    return store(context, option, values, text);
}

static bool is_option(const char *word) {
    return word[0] == '-' && word[1] != '\0' && word[1] != '.' && !isdigit((unsigned char)word[1]);
}

bool options_parse(struct context *context, const struct command *command, int argc,
                   const char *const *argv, struct string_list *arguments, bool *wants_help) {
    bool options_ended = false;
    for (int index = 0; index < argc; index++) {
        const char *word = argv[index];
        if (options_ended || !is_option(word)) {
            *arena_push(context->arena, arguments->items, arguments->count) = word;
        } else if (equals(word, "--")) {
            options_ended = true;
        } else if (equals(word, "--help") || equals(word, "-h")) {
            *wants_help = true;
        } else if (!parse_option(context, command, argc, argv, &index)) {
            return false;
        }
    }
    return true;
}
